//! Drawings, as Graphviz reads them, and what a trace records.

mod drawings;
mod large;
mod programs;
mod traces;

use std::io::Write;
use std::process::{Command, Stdio};

use firth_irgraph::*;
use firth_view::Dot;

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
fn render(dot: &Dot) -> String {
    let mut command = Command::new("dot");
    command.arg("-Tsvg").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("Graphviz is installed");
    child.stdin.take().unwrap().write_all(dot.to_string().as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn boxes(svg: &str) -> usize {
    svg.matches(r#"class="node""#).count()
}

fn first(graph: &Graph, opcode: Opcode) -> Node {
    graph.nodes_of([opcode]).next().unwrap()
}
