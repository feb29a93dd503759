//! Dumps, as Graphviz reads them.

use std::io::Write;
use std::process::{Command, Stdio};

use firth_irgraph::*;
use firth_view::dot;

/// `int name(int *p, int n) { int sum = 0; while (n != 0) sum += p[--n]; return sum; }`
fn sum(name: &[u8]) -> (Program, Graph) {
    let mut program = Program::default();
    let (int, pointer) = (program.types().int(32), program.types().pointer());
    let function = program.add_function(name, Signature::new([pointer, int], Some(int)));
    let mut b = Builder::new(&program, function);
    let (n, total, zero, one) =
        (b.variable(Mode::I32), b.variable(Mode::I32), b.int(Mode::I32, 0), b.int(Mode::I32, 1));
    b.set_value(n, b.parameter(1));
    b.set_value(total, zero);
    let [test, body, exit] = [(); 3].map(|()| b.new_block());
    b.jump(test);
    b.switch_to(test);
    let (count, so_far, base) = (b.get_value(n), b.get_value(total), b.parameter(0));
    let more = b.compare(Relation::NE, count, zero);
    b.branch(more, body, exit);
    b.switch_to(body);
    let index = b.sub(count, one);
    let address = b.floating(Op::SelElement(int), Mode::Ptr, &[base, index]);
    let element = b.load(Access::new(Mode::I32, Align::new(4).unwrap()), address);
    let larger = b.add(so_far, element);
    b.set_value(n, index);
    b.set_value(total, larger);
    b.jump(test);
    b.switch_to(exit);
    b.ret(Some(so_far));
    let graph = b.finish();
    (program, graph)
}

/// The SVG that Graphviz draws, which it must do without a warning.
fn render(text: &str) -> String {
    let mut command = Command::new("dot");
    command.arg("-Tsvg").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("Graphviz is installed");
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_node_block_and_backedge_is_drawn() {
    let (program, graph) = sum(b"sum");
    let text = dot(&program, &graph);
    let svg = render(&text);
    assert_eq!(svg.matches(r#"class="node""#).count(), graph.node_count());
    assert_eq!(svg.matches(r#"class="cluster""#).count(), 5);
    // The loop's block, and its Phis for the two variables and for memory.
    assert_eq!(text.matches("dashed").count(), 4);
    assert!(text.contains("color=red") && text.contains("color=blue") && text.contains("align 4"));
}

#[test]
fn the_order_of_out_edges_makes_no_difference() {
    let (program, mut graph) = sum(b"sum");
    let before = dot(&program, &graph);
    for node in graph.nodes().collect::<Vec<_>>().into_iter().rev() {
        graph.set_block(node, graph.block(node));
    }
    assert_eq!(dot(&program, &graph), before);
}

#[test]
fn names_stay_text() {
    let (program, mut graph) = sum(b"a\"]; \\N &lt;<b>\n\xff\\");
    graph.address(graph.function());
    assert!(render(&dot(&program, &graph)).contains(">a&quot;]; \\N &amp;lt;&lt;b&gt;\\n\u{fffd}\\<"));
}

#[test]
fn a_broken_graph_is_drawn_too() {
    let (mut program, mut graph) = sum(b"sum");
    let removed = program.add_function("removed", Signature::default());
    graph.address(removed);
    program.remove_entity(removed);
    let nodes: Vec<Node> = graph.nodes().collect();
    for (&node, &other) in nodes.iter().zip(nodes.iter().rev()).step_by(3) {
        graph.push_input(node, other);
        graph.set_block(other, Some(node));
        let svg = render(&dot(&program, &graph));
        assert_eq!(svg.matches(r#"class="node""#).count(), graph.node_count());
    }
    graph.set_block(graph.start(), None);
    assert!(render(&dot(&program, &graph)).contains("Start"));
}
