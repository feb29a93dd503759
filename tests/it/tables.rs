//! `firth tables`.

use crate::support::Scratch;

const LOOP: &str = r#"
define i32 @"=first"(i32 %x) {
  ret i32 %x
}
define i32 @count(i32 %limit) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done
done:
  ret i32 %next
}
"#;

fn rows(csv: &str) -> Vec<Vec<&str>> {
    csv.lines().skip(1).map(|line| line.split(',').collect()).collect()
}

#[test]
fn the_tables_have_every_node_and_every_input() {
    let scratch = Scratch::with("loop.ll", LOOP);
    scratch.succeeds("tables loop.ll -o out");
    let [nodes, edges] = ["out/nodes.csv", "out/edges.csv"].map(|name| scratch.read(name));
    let (nodes, edges) = (rows(&nodes), rows(&edges));
    let program = firth::llvm::read("loop.ll", LOOP, &Default::default()).unwrap();
    let graphs = || program.graphs().iter();
    assert_eq!(nodes.len(), graphs().map(|graph| graph.node_count()).sum::<usize>());
    assert_eq!(
        edges.len(),
        graphs().flat_map(|graph| graph.nodes().map(|it| graph.inputs(it).len())).sum::<usize>()
    );
    assert!(nodes.iter().enumerate().all(|(id, node)| node[0] == id.to_string()));
    assert_eq!(nodes[0][1], "'=first");

    let node = |id: &str| &nodes[id.parse::<usize>().unwrap()];
    assert!(edges.iter().all(|edge| node(edge[0])[1] == node(edge[1])[1]));
    let back = edges.iter().find(|edge| edge[3..] == ["data", "true"]).unwrap();
    let (phi, sum) = (node(back[0]), node(back[1]));
    assert_eq!(
        [phi[3], phi[5], node(phi[6])[3], phi[7], sum[3], sum[6]],
        ["Phi", "i32", "Block", "1", "Add", ""]
    );

    scratch.succeeds("tables loop.ll -f count -o out");
    assert!(rows(&scratch.read("out/nodes.csv")).iter().all(|node| node[1] == "count"));
    scratch.fails("tables loop.ll -f absent", 1, "absent");
}
