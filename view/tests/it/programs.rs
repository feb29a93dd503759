//! The views of a whole program, and of code.

use firth_backend::Purpose;
use firth_irgraph::*;

use crate::{boxes, render, sum};

/// Each function calls those at these positions.
fn calling(callees: &[&[usize]]) -> (Program, Vec<Entity>) {
    let mut program = Program::default();
    let functions: Vec<Entity> = (0..callees.len())
        .map(|index| program.add_function(format!("f{index}"), Signature::default()))
        .collect();
    for (&function, callees) in functions.iter().zip(callees) {
        let mut b = Builder::new(&program, function);
        callees.iter().for_each(|&callee| _ = b.call(functions[callee], &[]));
        b.ret(None);
        program.set_graph(b.finish());
    }
    (program, functions)
}

#[test]
fn the_call_graph_counts_calls_and_marks_recursion() {
    let (program, functions) = calling(&[&[1, 1, 4], &[2], &[3, 2], &[], &[]]);
    let dot = firth_view::calls(&program, None);
    assert_eq!(boxes(&render(&dot)), 5);
    assert!(
        dot.to_string().contains("f0 -> f1 [label=\"2×\"]")
            && dot.to_string().contains("f2 -> f2 [style=dashed]")
    );
    // Its caller's other callees are not near a function.
    let near = |depth| boxes(&render(&firth_view::calls(&program, Some((functions[1], depth)))));
    assert_eq!([0, 1, 2, 9].map(near), [1, 3, 4, 4]);
}

#[test]
fn types_show_their_fields_and_what_they_refer_to() {
    let mut program = Program::default();
    let [point, list, base, derived] =
        ["point", "list", "Base", "Derived"].map(|it| program.types_mut().declare(it));
    let int = program.types().int(32);
    let [points, next] = [TypeKind::Array(point, 2), TypeKind::Pointer(Some(list))]
        .map(|it| program.types().intern(it).unwrap());
    program.types_mut().define(point, TypeKind::Struct(vec![int, int])).unwrap();
    program.types_mut().define(list, TypeKind::Struct(vec![points, next])).unwrap();
    program.define_class(base, None, &[], &[("extra", int)]).unwrap();
    program.define_class(derived, Some(base), &[], &[("extra", int)]).unwrap();
    let dot = firth_view::types(&program, None);
    for expected in [
        "t1 -> t0 [style=solid]",
        "t1 -> t1 [style=dotted]",
        "t3 -> t2 [arrowhead=empty]",
        "20 bytes",
        "8  i32 ",
    ] {
        assert!(dot.to_string().contains(expected), "{expected} is not in {dot}");
    }
    assert!(render(&dot).contains("extra"));
    let function = program.add_function("f", Signature::new([next], None));
    assert_eq!(boxes(&render(&firth_view::types(&program, Some(&Graph::new(function))))), 2);
}

#[test]
fn machine_code_has_registers_nodes_and_a_backedge() {
    let (mut program, graph) = sum(b"sum");
    let (function, load) = (graph.function(), graph.number(crate::first(&graph, Opcode::Load)));
    let total = graph.input(crate::first(&graph, Opcode::Return), 1);
    let [total, zero] = [total, graph.input(total, 0)].map(|node| graph.number(node));
    program.set_graph(graph);
    let listing = firth_backend::list(program, &[function], &Default::default(), &Default::default())
        .unwrap()
        .remove(0);
    let mut lines = listing.blocks.iter().flat_map(|block| &block.lines);
    assert!(lines.any(|line| line.text.contains("ldr r") && line.node == Some(load)), "{listing}");
    let credit = |text: &str| {
        let mut lines = listing.blocks.iter().flat_map(|block| &block.lines);
        lines.find(|line| line.text.contains(text)).map(|line| (line.purpose, line.node))
    };
    assert_eq!(credit(", #0"), Some((Purpose::Constant, Some(zero))), "{listing}");
    assert_eq!(credit("mov r0, "), Some((Purpose::Copy, Some(total))), "{listing}");
    let dot = firth_view::machine(&listing);
    assert_eq!(boxes(&render(&dot)), listing.blocks.len());
    assert_eq!(dot.to_string().matches("dashed").count(), 1);
}
