//! Rules on divisions and users' operations as `rewrite` applies them, and rules as other engines see them.

use firth_irgraph::{Law, Mode, Opcode, Program, Scalar, Target};
use firth_transform::passes::Rewrite;
use firth_transform::rules::{ProofOptions, RuleSet, Verdict};
use firth_transform::{Driver, DriverOptions, Pass, Pipeline};

const OPERATIONS: &str = include_str!("../formats/v2/operations.rules");

fn read(rules: &str) -> RuleSet {
    RuleSet::parse("test.rules", &format!("firth-rules 2\n{rules}")).unwrap_or_else(|error| panic!("{error}"))
}

/// A function of `%x` and `%y` with this body, rewritten and verified.
fn try_rewrite(rules: RuleSet, body: &str) -> Result<Program, String> {
    let text = format!(
        "firth 2\nfunction @f: fn(i32, i32) -> i32 {{\nblock %entry
         (memory %m0, value 0 %x: i32, value 1 %y: i32) = Start\n{body}\n}}"
    );
    let mut program = Program::from_text("f.fir", &text).unwrap_or_else(|error| panic!("{error}"));
    let mut options = DriverOptions::default();
    options.verify_each = true;
    let pipeline = Pipeline::from_iter([Pass::graph(Rewrite::default().with_rules(rules))]);
    Driver::new(options).run(&pipeline, &mut program).map_err(|error| error.to_string())?;
    Ok(program)
}

/// The `Div`s and `Mod`s that are left.
fn divisions(rules: &str, body: &str) -> Vec<String> {
    let program = try_rewrite(read(rules), body).unwrap();
    let graph = program.graphs().iter().next().unwrap();
    graph.nodes_of([Opcode::Div, Opcode::Mod]).map(|node| format!("{:?}", graph.op(node))).collect()
}

const BY_HAND: &str = "%product: i32 = Mul %y, %q\n%r: i32 = Sub %x, %product\nReturn %m1, %r";
const CAUGHT: &str = "block %caught <- %thrown\nReturn %m1, i32 -1\nblock %rest <- %regular";

#[test]
fn a_new_division_takes_the_place_of_the_old() {
    let body = format!("(memory %m1, value 0 %q: i32) = Div(signed) %m0, %x, %y\n{BY_HAND}");
    assert_eq!(divisions("", &body), ["Mod(Signed)"]);
}

#[test]
fn a_new_division_is_rewritten_in_turn() {
    let body = "(memory %m1, value 0 %q: i32) = Div(unsigned) %m0, %x, i32 6\nReturn %m1, %q";
    let rules = "halve: x /u 6 => (x >>u 1) /u 3";
    assert_eq!(divisions(rules, body), ["Div(Unsigned)"]);
    assert_eq!(divisions(&format!("{rules}\nwrong: x /u 3 => x"), body), [""; 0]);
    let error = try_rewrite(read("grow: x /u C => x /u (C + 0x20000)"), body).unwrap_err();
    assert!(error.contains("no end to the firings of `grow`"), "{error}");
}

#[test]
fn a_division_whose_fault_is_caught_stays() {
    let results = "(memory %m1, value 0 %q: i32, regular %regular, exception %thrown)";
    let by_hand = format!("{results} = Div(signed) %m0, %x, %y\n{CAUGHT}\n{BY_HAND}");
    assert_eq!(divisions("", &by_hand), ["Div(Signed)"]);
    let of_zero = format!("{results} = Div(signed) %m0, i32 0, %y\n{CAUGHT}\nReturn %m1, %q");
    assert_eq!(divisions("", &of_zero), ["Div(Signed)"]);

    // Its value may still be matched.
    let is_zero = "%zero = Cmp(eq) %q, i32 0\n%r: i32 = ZExt %zero\nReturn %m1, %r";
    let text = try_rewrite(read(""), &format!("{results} = Div(unsigned) %m0, %x, %y\n{CAUGHT}\n{is_zero}"))
        .unwrap()
        .to_text();
    assert!(text.contains("= Div(unsigned)") && text.contains("Cmp(ult)"), "{text}");
}

#[test]
fn the_stored_definitions_load_whole_however_they_are_saved() {
    for text in [OPERATIONS.to_owned(), format!("\u{feff}{}", OPERATIONS.replace('\n', "\r\n"))] {
        let rules = RuleSet::parse("operations.rules", &text).unwrap();
        assert!(rules.names().eq(["make-and-not", "common-absorbs", "operation", "make-is-between"]));
        let [common, and_not, is_between, clz] = rules.operations() else { panic!("{rules:?}") };
        assert_eq!((common.laws(), common.cost()), (Law::ALL, Some(2)));
        assert_eq!(common.instruction(Target::Arm32).unwrap().template, "and {r}, {a}, {b}");
        assert_eq!(and_not.instruction(Target::Arm32).unwrap().encode(&[1, 2, 3]), 0xe1c2_1003);
        assert_eq!(is_between.operands(), [Mode::F32, Mode::F32, Mode::F32, Mode::I1]);
        assert_eq!((clz.name(), is_between.mode()), ("clz", Mode::I1));
    }
    let verdicts = RuleSet::parse("operations.rules", OPERATIONS).unwrap().prove(&ProofOptions::default());
    assert_eq!(verdicts, Ok(vec![Verdict::Proved; 4]));
    let error = RuleSet::parse("old.rules", &OPERATIONS.replace("rules 2", "rules 1")).unwrap_err();
    assert_eq!(error.cause(), "`operation` needs `firth-rules 2`");
}

#[test]
fn the_stored_instruction_for_x86_64_loads() {
    let rules = RuleSet::parse("x86-64.rules", include_str!("../formats/v2/x86-64.rules")).unwrap();
    let [operation] = rules.operations() else { panic!("{rules:?}") };
    assert_eq!(operation.instruction(Target::X86_64).unwrap().template, "tzcnt {a}, {r}");
    assert!(operation.instruction(Target::Arm32).is_none());
}

#[test]
fn operations_are_made_and_matched_either_way_round() {
    let rules = read(
        "operation least(x:i32, y), commutative => mux(x <u y, x, y)
         operation most(x:i32, y), commutative => mux(x <u y, y, x)
         make-least: mux(x <u y, x, y) => least(x, y)
         make-most: mux(x <u y, y, x) => most(x, y)
         least-of-or: least(x | y, x) => x",
    );
    for (arms, left) in [("%x, %either", vec![]), ("%either, %x", vec!["most"])] {
        let body = format!(
            "%either: i32 = Or %x, %y\n%less = Cmp(ult) %x, %either\n%r: i32 = Mux %less, {arms}\nReturn %m0, %r"
        );
        let program = try_rewrite(rules.clone(), &body).unwrap();
        assert!(program.custom_operations().iter().map(|operation| operation.name()).eq(left));
        assert!(!program.to_text().split_once("function").unwrap().1.contains("Mux"));
    }
}

#[test]
fn a_rule_has_a_concrete_form_for_each_width_and_relation() {
    let rules =
        read("a: cmp(r, once(~x), C) => cmp(swapped(r), x, ~C) if is_signed(r)\nb: x - x /s y * y => x %s y");
    let concrete = rules.concrete(Target::Arm32, &[8, 32]);
    assert_eq!(concrete.len(), 2 * 10 + 2);
    let shown = concrete.iter().filter_map(|rule| {
        let result = rule.result(|_| Some(Scalar::int(Mode::I8, 5)))?;
        Some(format!("{} => {result}", rule.pattern()))
    });
    let shown: Vec<String> = shown.collect();
    assert_eq!(shown.len(), 4 + 2);
    assert_eq!(shown[0], "Cmp(slt)(Not(x), C) => Cmp(sgt)(x, -6)");
    assert_eq!(shown[4], "Sub(x, Mul(Div(Signed)(x, y), y)) => Mod(Signed)(x, y)");
}

#[test]
fn every_built_in_rule_has_a_concrete_form_on_every_target() {
    let rules = RuleSet::built_in();
    for &target in Target::ALL {
        let mut concrete = rules.concrete(target, &[1, 8, 16, 32, 64]);
        concrete.dedup_by(|later, earlier| later.name() == earlier.name());
        assert!(concrete.iter().map(|rule| rule.name()).eq(rules.names()));
        assert!(concrete.iter().all(|rule| rule.pattern().to_string().ends_with(')')));
    }
}
