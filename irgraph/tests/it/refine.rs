//! Refining opaque types.

use firth_irgraph::TypeKind::{Array, Pointer, Struct};
use firth_irgraph::{Graph, Program, Type, TypeError, TypeKind};
use proptest::prelude::*;

fn intern(program: &Program, kind: TypeKind) -> Type {
    program.types().intern(kind).unwrap()
}

/// A list cell whose next cell is of this type.
fn cell(program: &Program, bits: u16, next: Type) -> Type {
    intern(program, Struct(vec![program.types().int(bits), intern(program, Pointer(Some(next)))]))
}

/// A cycle of cells with integers of these widths.
fn cycle(program: &mut Program, widths: &[u16]) -> Type {
    let opaque = program.types_mut().declare("opaque");
    let first = widths.iter().rev().fold(opaque, |next, &bits| cell(program, bits, next));
    program.refine(opaque, first).unwrap()
}

#[track_caller]
fn assert_round_trips(program: &Program) {
    let text = program.to_text();
    assert_eq!(Program::from_text("text", &text).unwrap().to_text(), text);
    assert_eq!(Program::from_json("json", &program.to_json()).unwrap().to_text(), text);
}

#[test]
fn equal_cycles_are_one_type_however_they_are_unrolled() {
    let mut program = Program::default();
    let [once, thrice, mixed, turned] =
        [&[8][..], &[8, 8, 8], &[8, 16], &[16, 8, 16, 8]].map(|widths| cycle(&mut program, widths));
    assert_eq!(once, thrice);
    assert!(once != mixed && mixed != turned);
    assert_eq!(cell(&program, 8, once), once);
    assert_eq!(cell(&program, 16, mixed), turned);
    assert_eq!(program.types().named(), []);
}

#[test]
fn named_types_stay_distinct() {
    let mut program = Program::default();
    let [a, b, opaque] = ["same", "same", "opaque"].map(|name| program.types_mut().declare(name));
    let int = program.types().int(32);
    program.types_mut().define(a, Struct(vec![int])).unwrap();
    program.types_mut().define(b, Struct(vec![opaque])).unwrap();
    program.refine(opaque, int).unwrap();
    assert_eq!(program.types().kind(a), program.types().kind(b));
    assert_eq!(program.types().named(), [a, b]);
    assert!(![a, b].contains(&intern(&program, Struct(vec![int]))));
}

#[test]
fn layouts_appear_and_old_handles_resolve() {
    let mut program = Program::default();
    let [first, second] = ["first", "second"].map(|name| program.types_mut().declare(name));
    let long = program.types().int(64);
    let [known, unknown] = [long, first].map(|element| intern(&program, Array(element, 3)));
    let [known_zero, unknown_zero] = [known, unknown].map(|ty| program.const_zero(ty));
    program.refine(first, second).unwrap();
    assert_eq!(program.types().layout(unknown), None);
    program.refine(second, long).unwrap();
    assert_eq!(program.types().layout(unknown).unwrap().size, 24);
    assert_eq!([first, unknown].map(|ty| program.types().resolve(ty)), [long, known]);
    assert_eq!(intern(&program, Array(first, 3)), known);
    assert_eq!(program.constants().resolve(unknown_zero), known_zero);
    assert_eq!(program.const_zero(unknown), known_zero);
}

#[test]
fn a_later_definition_lays_out_what_a_refinement_left_waiting() {
    let mut program = Program::default();
    let [first, second] = ["first", "second"].map(|name| program.types_mut().declare(name));
    let array = intern(&program, Array(first, 3));
    program.refine(first, second).unwrap();
    program.types_mut().define(first, TypeKind::F64).unwrap();
    assert_eq!(program.types().layout(array).unwrap().size, 24);
}

#[test]
fn every_mention_is_rewritten() {
    let source = |declaration: &str, ty: &str| {
        let pair = format!("struct [i32, pointer {ty}]");
        let text = format!(
            "firth 1\n{declaration}
            global @other: struct [i32, pointer i64], initialiser [1, 0]
            global @pair: {pair}, initialiser [1, 0]
            field @second: pointer {ty}, owner {pair}, position 1
            function @f: fn((type ptr, by_value [{ty}, 8])) -> {pair} {{
            block %entry
              (memory %m, value 0 %p: ptr) = Start
              %slot: ptr = Slot(type {ty}, align 8)
              %size: i32 = SymConst(size {ty})
              %element: ptr = SelElement({ty}) %slot, %size
              (memory %n, value 0 %v: {pair}) = Load(mode {pair}, align 4) %m, %element
              (memory %o) = Call(signature fn(pointer {ty})) %n, %p, %p
              Return %o, %v
            }}"
        );
        Program::from_text("source", &text).unwrap()
    };
    let mut program = source("type $later: opaque", "$later");
    program.refine(program.types().named()[0], program.types().int(64)).unwrap();
    assert_eq!(program.to_text(), source("", "i64").to_text());

    // The text would hide a handle that merely resolves to the right type.
    let [other, pair, f] = ["other", "pair", "f"].map(|name| program.find(name).unwrap());
    assert_eq!(program.entity(other), program.entity(pair));
    let graph: &Graph = program.graph(f).unwrap();
    let mode = program.types().mode(program.entity(pair).ty).unwrap();
    assert_eq!(graph.nodes().filter(|&node| graph.mode(node) == mode).count(), 1);
    let element = firth_irgraph::Op::SelElement(program.types().int(64));
    assert!(graph.nodes().any(|node| *graph.op(node) == element));
}

#[test]
fn a_refused_refinement_changes_nothing() {
    let mut program = Program::default();
    let (opaque, int) = (program.types_mut().declare("opaque"), program.types().int(32));
    let huge = intern(&program, Array(opaque, 1 << 30));
    assert_eq!(program.refine(opaque, opaque), Err(TypeError::ContainsItself));
    assert_eq!(program.refine(opaque, huge), Err(TypeError::ContainsItself));
    assert_eq!(program.refine(int, opaque), Err(TypeError::NotOpaque));
    assert!(matches!(program.refine(opaque, int), Err(TypeError::TooLarge(_))));
    assert_eq!(*program.types().kind(opaque), TypeKind::Opaque);
    assert!(program.refine(opaque, program.types().int(8)).is_ok());
}

#[test]
fn cycles_are_stored_and_linked() {
    let module = |name: &'static str, widths: &[u16]| {
        let mut program = Program::default();
        let list = cycle(&mut program, widths);
        let empty = program.const_zero(list);
        program.add_global(name, empty);
        assert_round_trips(&program);
        (name, program)
    };
    let modules = [module("a", &[8]), module("b", &[8, 8]), module("c", &[8, 16])];
    assert!(modules[1].1.to_text().contains("type $cycle: struct [i8, pointer $cycle], unnamed\n"));
    let linked = Program::link(modules).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| linked.entity(linked.find(name).unwrap()).ty);
    assert!(a == b && a != c && cell(&linked, 8, a) == a);
    assert_round_trips(&linked);
}

#[test]
fn cycles_may_pass_through_lanes_and_signatures() {
    let text = "firth 1\ntype $a: pointer <2 x $a>, unnamed\ntype $b: fn(pointer $b), unnamed
        type $c: pointer $c, unnamed\ntype $d: pointer $c, unnamed";
    let program = Program::from_text("cycles", text).unwrap();
    assert_eq!(program.to_text().matches("unnamed").count(), 3);
    assert_round_trips(&program);
    for kind in ["opaque", "class ()", "struct [$a]", "struct [pointer <2 x $a>]"] {
        assert!(Program::from_text("bad", &format!("firth 1\ntype $a: {kind}, unnamed")).is_err());
    }
}

#[test]
fn a_long_cycle_that_differs_in_one_place_stays_whole() {
    let (mut program, mut widths) = (Program::default(), vec![8; 20_000]);
    widths[0] = 16;
    let first = cycle(&mut program, &widths);
    let mut cells = widths.iter().rev().scan(first, |next, &bits| {
        *next = cell(&program, bits, *next);
        Some(*next)
    });
    assert_eq!(cells.position(|ty| ty == first), Some(widths.len() - 1));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    /// The oracle strikes out pairs until those that remain agree.
    #[test]
    fn exactly_the_indistinguishable_types_merge(
        nodes in prop::collection::vec(prop::collection::vec(0..12usize, 1..3), 12),
        at_once: bool,
    ) {
        let mut program = Program::default();
        let opaque: Vec<Type> = nodes.iter().map(|_| program.types_mut().declare("node")).collect();
        let structure = |edges: &Vec<usize>| {
            intern(&program, Struct(edges.iter().map(|&to| intern(&program, Pointer(Some(opaque[to])))).collect()))
        };
        let pairs: Vec<(Type, Type)> = opaque.iter().copied().zip(nodes.iter().map(structure)).collect();
        for batch in pairs.chunks(if at_once { 12 } else { 1 }) {
            program.refine_all(batch.iter().copied()).unwrap();
        }
        let mut equal = [[true; 12]; 12];
        let all = || (0..12).flat_map(|a| (0..12).map(move |b| (a, b)));
        for (a, b) in (0..12).flat_map(|_| all()) {
            equal[a][b] = nodes[a].len() == nodes[b].len() && nodes[a].iter().zip(&nodes[b]).all(|(&a, &b)| equal[a][b]);
        }
        for (a, b) in all() {
            prop_assert_eq!(program.types().resolve(opaque[a]) == program.types().resolve(opaque[b]), equal[a][b]);
        }
        assert_round_trips(&program);
    }
}
