//! Operations that users define.

use firth_irgraph::*;

const QADD: &str = "1110 0001 0000 bbbb rrrr 0000 0101 aaaa";

fn saturating_add_builder() -> CustomOpBuilder {
    CustomOp::define("sadd", &[Mode::I32; 2], |graph, x| graph.saturating_add(Sign::Signed, x[0], x[1]))
}

pub fn saturating_add() -> CustomOp {
    let qadd = CustomInstruction::new(Target::Arm32, "qadd {r}, {a}, {b}", QADD);
    saturating_add_builder().law(Law::Commutative).cost(1).instruction(qadd).finish().unwrap()
}

pub fn smaller(mode: Mode) -> CustomOp {
    let builder =
        CustomOp::define("smaller", &[mode; 2], |graph, x| graph.minimum(Sign::Unsigned, x[0], x[1]));
    builder.law(Law::Idempotent).law(Law::Associative).law(Law::Commutative).finish().unwrap()
}

/// A program whose function `name` has a node of each operation.
fn program_with(name: &str, operations: &[CustomOp]) -> Program {
    let mut program = Program::default();
    let mut graph = Graph::new(program.add_function(name, Signature::default()));
    for operation in operations {
        let operands: Vec<Node> = operation.operands().iter().map(|&mode| graph.unknown(mode)).collect();
        graph.custom(operation, &operands);
    }
    program.set_graph(graph);
    program
}

fn refusal(builder: CustomOpBuilder) -> String {
    builder.finish().unwrap_err().to_string()
}

#[test]
fn constants_fold_by_the_meaning() {
    let sadd = Op::Custom(saturating_add());
    for (left, right) in [(1, 2), (i32::MAX, 1), (i32::MIN, -1), (i32::MIN, i32::MAX)] {
        let [x, y, sum] = [left, right, left.saturating_add(right)].map(|n| Scalar::int(Mode::I32, n.into()));
        assert_eq!(evaluate(&sadd, Mode::I32, &[&x, &y]), Some(sum));
    }
}

#[test]
fn a_guarded_shift_folds_and_an_unguarded_one_does_not() {
    let guarded = CustomOp::define("guarded", &[Mode::I8; 2], |graph, x| {
        let (width, zero, shifted) = (graph.int(Mode::I8, 8), graph.int(Mode::I8, 0), graph.shl(x[0], x[1]));
        let fits = graph.compare(Relation::ULT, x[1], width);
        graph.mux(fits, shifted, zero)
    });
    let bare = CustomOp::define("bare", &[Mode::I8; 2], |graph, x| graph.shl(x[0], x[1]));
    let nine = Scalar::int(Mode::I8, 9);
    let value = |builder: CustomOpBuilder| {
        evaluate(&Op::Custom(builder.finish().unwrap()), Mode::I8, &[&nine, &nine])
    };
    assert_eq!((value(guarded), value(bare)), (Some(Scalar::zero(Mode::I8)), None));
}

#[test]
fn nodes_are_numbered_and_folded_by_the_laws() {
    let mut graph = Graph::new(Entity::default());
    let [x, y] = [(); 2].map(|()| graph.unknown(Mode::I8));
    let [three, five] = [3, 5].map(|value| graph.int(Mode::I8, value));
    // Each call defines the operation anew.
    let mut min = |left, right| graph.custom(&smaller(Mode::I8), &[left, right]);
    assert_eq!(min(x, y), min(y, x));
    assert_eq!(min(x, x), x);
    let inner = min(five, x);
    assert_eq!(min(inner, three), min(x, three));

    let four = CustomOp::define("four", &[Mode::I8; 4], |graph, x| graph.sub(x[0], x[3])).finish().unwrap();
    let difference = graph.custom(&four, &[five, five, five, three]);
    assert_eq!(graph.as_i64(difference), Some(2));
    assert_ne!(graph.custom(&four, &[x, x, x, y]), graph.custom(&four, &[y, x, x, x]));
}

#[test]
fn a_bad_meaning_is_refused_by_name() {
    let unary = |meaning: fn(&mut Graph, Node) -> Node| {
        refusal(CustomOp::define("mine", &[Mode::I32], |graph, x| meaning(graph, x[0])))
    };
    let divides = unary(|graph, x| {
        let memory = graph.floating(Op::NoMem, Mode::Memory, &[]);
        let division = graph.pinned(graph.start_block(), Op::Div(Sign::Signed), Mode::Tuple, &[memory, x, x]);
        graph.proj(division, Output::Value(0), Mode::I32)
    });
    assert_eq!(divides, "the operation `mine` is refused: its meaning is not pure: Div is pinned to a block");
    assert!(unary(|graph, x| graph.unary(Op::Freeze, x)).contains("not pure: Freeze"));
    assert!(unary(|graph, x| graph.floating(Op::IntToPtr, Mode::Ptr, &[x])).contains("not ptr"));
    assert!(unary(|graph, x| graph.unary(Op::FNeg, x)).contains("FNeg cannot take (i32)"));
    assert!(unary(|graph, x| graph.floating(Op::ZExt, Mode::I8, &[x])).contains("ZExt cannot take"));
    assert!(unary(|_, x| x).contains("computes nothing"));
    assert!(unary(|graph, x| (0..300).fold(x, |value, _| graph.mul(value, x))).contains("more than 256"));
    let cycle = unary(|graph, x| {
        let square = graph.mul(x, x);
        graph.set_input(square, 0, square);
        square
    });
    assert!(cycle.contains("recursive"));
}

#[test]
fn a_false_law_is_refused() {
    assert!(refusal(saturating_add_builder().law(Law::Associative)).contains("it is not associative, as "));
    assert!(refusal(saturating_add_builder().law(Law::Idempotent)).contains("not idempotent"));
    let minus = CustomOp::define("minus", &[Mode::F32; 2], |graph, x| graph.binary(Op::FSub, x[0], x[1]));
    assert!(refusal(minus.law(Law::Commutative)).contains("not commutative"));
}

#[test]
fn a_bad_instruction_is_refused() {
    for (template, encoding, cause) in [
        ("qadd {r}, {a}", QADD, "no `{b}`"),
        ("qadd {r}, {a}, {b}, {c}", QADD, "none of its registers"),
        ("qadd {r}, {a}, {b}; nop", QADD, "one instruction"),
        ("", &QADD[1..], "31 bits"),
        ("", &QADD.replace('b', "0"), "no place for the register `b`"),
        ("", &QADD.replace('b', "c"), "has `c`"),
        ("", &QADD.replace('b', "B"), "`B` twice"),
    ] {
        let instruction = CustomInstruction::new(Target::Arm32, template, encoding);
        let message = refusal(saturating_add_builder().instruction(instruction));
        assert!(message.contains(cause), "{message}");
    }
    let too_narrow = CustomInstruction::new(Target::X86_64, "", QADD);
    assert!(refusal(saturating_add_builder().instruction(too_narrow)).contains("fill a register"));
}

#[test]
fn a_capital_letter_takes_the_lowest_bit() {
    let instruction = CustomInstruction::new(Target::Arm32, "", "R1rr_0a0a");
    assert_eq!(instruction.encode(&[0b011, 0b10]), 0b1101_0100);
}

#[test]
fn a_stored_operation_is_equal_to_the_original() {
    let twice = CustomOp::define("twice", &[Mode::I32], |graph, x| {
        let once = graph.custom(&saturating_add(), &[x[0], x[0]]);
        graph.custom(&saturating_add(), &[once, x[0]])
    });
    let operations = [saturating_add(), smaller(Mode::I8), twice.finish().unwrap()];
    let program = program_with("f", &operations);
    let by_serde: Program = serde_json::from_value(serde_json::to_value(&program).unwrap()).unwrap();
    let from_text = Program::from_text("f.fir", &program.to_text()).unwrap();
    for read in [from_text, Program::from_json("f.json", &program.to_json()).unwrap(), by_serde] {
        assert_eq!(read.custom_operations(), operations);
    }
}

#[test]
fn two_operations_of_one_name_are_both_stored() {
    let text = program_with("f", &[smaller(Mode::I8), smaller(Mode::I16)]).to_text();
    let read = Program::from_text("f.fir", &text).unwrap().custom_operations();
    assert!(
        read.iter().map(|it| (it.name(), it.mode())).eq([("smaller", Mode::I8), ("smaller_2", Mode::I16)])
    );
}

#[test]
fn linking_needs_one_definition_for_each_name() {
    let link = |mode| {
        Program::link([
            ("f.fir", program_with("f", &[smaller(Mode::I8)])),
            ("g.fir", program_with("g", &[smaller(mode)])),
        ])
    };
    assert_eq!(link(Mode::I8).unwrap().custom_operations().len(), 1);
    let message = link(Mode::I16).unwrap_err().to_string();
    assert_eq!(message, "the operation `smaller` differs between f.fir and g.fir");
}

#[test]
fn a_bad_operation_in_a_file_is_refused_at_its_line() {
    for (body, cause) in [
        ("%r: i32 = Custom(\"f\") %0", "cannot be recursive, and `f`"),
        ("%r: i32 = Neg %r", "`%r` is not defined above"),
        ("%r = Trap %0", "not pure: Trap"),
        ("%r: i32 = Add %0, i8 1", "cannot take (i32, i8)"),
        ("%r: i32 = Add %0", "cannot take (i32)"),
        ("%0: i32 = Neg %0", "defined twice"),
        ("%r: i32 = Neg %0 as \"r\"", "no block, source name or location"),
    ] {
        let error = Program::from_text("f.fir", &format!("firth 2\noperation \"f\" (i32) {{\n{body}\n}}"))
            .unwrap_err();
        assert!(error.line() == 3 && error.to_string().contains(cause), "{error}");
    }
}
