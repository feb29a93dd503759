//! The views of one graph.

use firth_irgraph::*;
use firth_view::{Annotations, Colour, Drawing, Edges, Stubs, Style, View};

use crate::{boxes, first, render, sum};

const VIEWS: [View; 5] = [View::Nodes, View::Cfg, View::Dominators, View::PostDominators, View::Loops];

/// The opcodes that have a box, in alphabetical order.
fn drawn(drawing: Drawing) -> String {
    let text = drawing.dot().to_string();
    let mut opcodes: Vec<&str> =
        text.split("<b>").skip(1).map(|rest| rest.split(' ').next().unwrap()).collect();
    opcodes.sort_unstable();
    opcodes.join(" ")
}

#[test]
fn every_node_block_loop_and_backedge_is_drawn() {
    let (program, graph) = sum(b"sum");
    let dot = Drawing::new(&program, &graph).shared_constants(true).separate_projs(true).dot();
    let (text, svg) = (dot.to_string(), render(&dot));
    assert_eq!(boxes(&svg), graph.node_count());
    assert_eq!(svg.matches(r#"class="cluster""#).count(), 5 + 1);
    // The loop's block, and its Phis for the two variables and for memory.
    assert_eq!(text.matches("dashed").count(), 4);
    assert!(text.contains("color=red") && text.contains("color=blue") && text.contains("align 4"));
}

#[test]
fn constants_and_projs_are_ports_by_default() {
    let (program, graph) = sum(b"sum");
    let svg = render(&Drawing::new(&program, &graph).dot());
    assert_eq!(boxes(&svg), graph.node_count() - graph.nodes_of([Opcode::Const, Opcode::Proj]).count());
    assert_eq!(svg.matches(">i32 0<").count(), 2);
    assert!(graph.nodes_of([Opcode::Proj]).all(|proj| svg.contains(&format!(">%{} ", graph.number(proj)))));
}

#[test]
fn a_part_can_be_drawn() {
    let (program, graph) = sum(b"sum");
    let (whole, load) = (|| Drawing::new(&program, &graph), first(&graph, Opcode::Load));
    assert_eq!(drawn(whole().around(load, 0)), "Load");
    assert_eq!(drawn(whole().around(load, 1)), "Add Load Phi SelElement");
    assert_eq!(drawn(whole().only_block(load)), "Add Add Block Jmp Load SelElement");
    assert_eq!(
        drawn(whole().only_loop(load)),
        "Add Add Block Block Cmp Cond Jmp Load Phi Phi Phi SelElement"
    );
    assert_eq!(drawn(whole().only_loop(graph.start())), "");
    assert_eq!(drawn(whole().edges(Edges::Memory)), "Load Phi Return Start");
    assert_eq!(drawn(whole().edges(Edges::Control)), "Block Block Block Block Cond Jmp Jmp Return");
    assert_eq!(drawn(whole().view(View::Cfg).around(load, 1)), "Block Block");
}

#[test]
fn blocks_and_loops_fold() {
    let (program, graph) = sum(b"sum");
    let (whole, load) = (|| Drawing::new(&program, &graph), first(&graph, Opcode::Load));
    assert_eq!(drawn(whole().fold_loop(load)), "Block Block Block End Jmp Loop Return Start");
    assert_eq!(drawn(whole().fold_loop(load).view(View::Cfg)), "Block Block Block Loop");
    assert_eq!(drawn(whole().only_loop(load).fold_block(load)), "Block Block Cmp Cond Phi Phi Phi");
    assert_eq!(drawn(whole().overview(true)), "Block Block Block Block Block");
    for folded in [whole().fold_loop(load), whole().fold_block(load), whole().overview(true).unfold(load)] {
        render(&folded.dot());
    }
    // Into the loop, out of it, and to the end.
    assert_eq!(whole().fold_loop(load).dot().to_string().matches("color=red").count(), 3);
}

#[test]
fn a_stub_names_its_input_and_the_input_its_stubs() {
    let (program, mut graph) = sum(b"sum");
    let total = graph.input(first(&graph, Opcode::Return), 1);
    graph.set_source_name(total, Some("total".into()));
    let [body, exit] =
        [Opcode::Load, Opcode::Return].map(|it| graph.number(graph.block_of(first(&graph, it))));
    let text = |stubs| Drawing::new(&program, &graph).stubs(stubs).follow(total).dot().to_string();
    let stub = format!(r##"bgcolor="#ffb347"><font point-size="9">%{} total<"##, graph.number(total));
    assert_eq!([Stubs::None, Stubs::Far, Stubs::All].map(|it| text(it).matches(&stub).count()), [0, 0, 2]);
    assert!(text(Stubs::All).contains(&format!("→ blocks {body}, {exit}<")));
    // Only the backedge of control is left.
    assert_eq!(text(Stubs::Far).matches("dashed").count(), 1);
}

#[test]
fn tags_and_new_phis_have_names() {
    let (mut program, mut graph) = sum(b"sum");
    let int = program.alias_types.add_type(AliasTypeData::new("int", Vec::new()));
    let point = program.alias_types.add_type(AliasTypeData::new("_ZTS5Point", vec![(4, int)]));
    let load = first(&graph, Opcode::Load);
    let Op::Load(mut access) = *graph.op(load) else { unreachable!() };
    access.tag = Some(program.alias_types.add_tag(AliasTagData::new(point, int, 4)));
    graph.set_op(load, Op::Load(access), Mode::Tuple);
    let total = graph.input(first(&graph, Opcode::Return), 1);
    graph.set_source_name(graph.input(total, 1), Some("total".into()));
    let text = |view| Drawing::new(&program, &graph).view(view).dot().to_string();
    assert!(text(View::Nodes).contains("i32, align 4, int in Point+4<"));
    assert_eq!(text(View::Nodes).matches("  total<").count(), 2);
    assert!(text(View::Cfg).contains("tag 0"));
}

#[test]
fn the_compact_style_is_grey_and_bare() {
    let (program, graph) = sum(b"sum");
    let dot = Drawing::new(&program, &graph).style(Style::compact()).dot();
    let (text, svg) = (dot.to_string(), render(&dot));
    assert!(!text.contains("port=") && !text.contains("align 4") && !text.contains('%'));
    assert!(text.contains("<b>Load</b>") && text.contains("<b>Phi (0, ·)</b>") && text.contains("true"));
    for colour in svg.split("=\"#").skip(1).map(|rest| &rest[..6]) {
        assert!(colour[..2] == colour[2..4] && colour[..2] == colour[4..], "#{colour}");
    }
    assert!(!svg.contains("\"red\"") && !svg.contains("\"blue\""));
}

#[test]
fn a_comparison_marks_only_what_differs() {
    let (program, ancestor) = sum(b"sum");
    let total = ancestor.input(first(&ancestor, Opcode::Return), 1);
    let add = ancestor.input(total, 1);
    // Each wastes some numbers first, so that its new nodes have other numbers than their counterparts.
    let edited = |wasted: usize, op: Op| {
        let mut graph = ancestor.clone();
        for _ in 0..wasted {
            let waste = graph.new_node(Op::Unknown, Mode::I32, None, &[]);
            graph.kill(waste);
        }
        let [left, right] = graph.operands(add);
        let inverted = graph.new_node(Op::Not, Mode::I32, None, &[right]);
        let new = graph.new_node(op, Mode::I32, None, &[left, inverted]);
        graph.replace(add, new);
        graph
    };
    let marked = |graph: &Graph, other: &Graph| {
        let dot = Drawing::new(&program, graph).against(&program, other, &ancestor).dot();
        render(&dot);
        let text = dot.to_string();
        let headings = text.split("<b>").skip(1).filter(|rest| rest.starts_with(['+', '~', '−']));
        let mut marks: Vec<String> = headings.map(|rest| rest.split(' ').take(2).collect()).collect();
        marks.sort();
        marks.join(" ")
    };
    assert_eq!(marked(&edited(0, Op::Or), &edited(1, Op::Or)), "");
    assert_eq!(marked(&edited(0, Op::Or), &edited(1, Op::Xor)), "+Or ~Phi −Xor");
    assert_eq!(marked(&edited(0, Op::Or), &ancestor), "+Not +Or ~Phi −Add");
}

#[test]
fn the_trees_have_the_right_edges() {
    let (program, graph) = sum(b"sum");
    let text = |view| Drawing::new(&program, &graph).view(view).dot().to_string();
    let [test, body] = [Opcode::Cond, Opcode::Load].map(|it| graph.number(graph.block_of(first(&graph, it))));
    let has_edge = |view, from: u32, to: u32| text(view).contains(&format!("n{from} -> n{to};"));
    assert!(has_edge(View::Dominators, 0, test) && has_edge(View::Dominators, test, body));
    assert!(has_edge(View::PostDominators, test, 0) && has_edge(View::PostDominators, test, body));
    assert!(text(View::Loops).contains(&format!("blocks {test}, {body}<")));
    assert_eq!(text(View::Cfg).matches(" -> ").count(), 5);
}

#[test]
fn annotations_show_wherever_their_nodes_do() {
    let (program, mut graph) = sum(b"sum");
    let (load, mask) = (first(&graph, Opcode::Load), graph.int(Mode::I32, 0b1100));
    let value = graph.find_proj(load, Output::Value(0)).unwrap();
    let add = graph.only_user(value).unwrap();
    let masked = graph.and(value, mask);
    graph.set_input(add, graph.inputs(add).iter().position(|&it| it == value).unwrap(), masked);
    let mut notes = Annotations::default();
    notes.known_bits(&program, &graph).ranges(&program, &graph).frequencies(&program, &graph);
    notes.label(value, "<mine>").colour(value, Colour::rgb(1, 2, 3));
    for view in [View::Nodes, View::Cfg] {
        let svg = render(&Drawing::new(&program, &graph).view(view).annotate(notes.clone()).dot());
        for expected in ["bits 0×28 ??00", "in 0..=12", "frequency 1.00", "&lt;mine&gt;", "#010203"] {
            assert!(svg.contains(expected), "{view:?} lacks {expected}");
        }
    }
}

#[test]
fn the_order_of_out_edges_makes_no_difference() {
    let (program, mut graph) = sum(b"sum");
    let all = |graph: &Graph| VIEWS.map(|view| Drawing::new(&program, graph).view(view).dot());
    let before = all(&graph);
    for node in graph.nodes().collect::<Vec<_>>().into_iter().rev() {
        graph.set_block(node, graph.block(node));
    }
    assert_eq!(all(&graph), before);
}

#[test]
fn names_stay_text() {
    let (program, graph) = sum(b"a\"]]>; \\N &lt;<b>\n\xff\xef\xbf\xbf\\");
    let shown = "a&quot;]]&gt;; \\N &amp;lt;&lt;b&gt;\\n\u{fffd}\\u{ffff}\\<";
    for view in VIEWS {
        assert!(render(&Drawing::new(&program, &graph).view(view).dot()).contains(shown), "{view:?}");
    }
    let mut program = program;
    program.set_graph(graph);
    assert!(render(&firth_view::calls(&program, None)).contains(shown));
}

#[test]
fn a_broken_graph_is_drawn_too() {
    let (mut program, mut graph) = sum(b"sum");
    let intact = graph.clone();
    let removed = program.add_function("removed", Signature::default());
    graph.address(removed);
    program.remove_entity(removed);
    let check = |graph: &Graph| {
        let drawing = || Drawing::new(&program, graph);
        assert_eq!(
            boxes(&render(&drawing().shared_constants(true).separate_projs(true).dot())),
            graph.node_count()
        );
        for view in VIEWS {
            assert!(boxes(&render(&drawing().view(view).dot())) > 0);
        }
        let compared = drawing().against(&program, &intact, &intact);
        for other in [drawing().overview(true), drawing().stubs(Stubs::All).style(Style::compact()), compared]
        {
            assert!(other.dot().to_string().contains("Block"));
        }
    };
    let nodes: Vec<Node> = graph.nodes().collect();
    for (&node, &other) in nodes.iter().zip(nodes.iter().rev()).step_by(3) {
        graph.push_input(node, other);
        graph.set_block(other, Some(node));
        check(&graph);
    }
    graph.set_block(graph.start(), None);
    check(&graph);
}

#[test]
fn the_name_of_the_file_chooses_text_or_a_picture() {
    let ((program, graph), folder) = (sum(b"sum"), tempfile::tempdir().unwrap());
    for (name, start) in
        [("a.dot", &b"digraph"[..]), ("a.SVG", b"<?xml"), ("a.png", b"\x89PNG"), ("a.pdf", b"%PDF")]
    {
        Drawing::new(&program, &graph).dot().save(folder.path().join(name)).unwrap();
        assert!(std::fs::read(folder.path().join(name)).unwrap().starts_with(start));
    }
}
