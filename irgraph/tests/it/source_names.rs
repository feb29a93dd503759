//! A source name follows its value.

use firth_irgraph::*;

#[test]
fn a_name_passes_to_an_unnamed_replacement_and_survives_compaction() {
    let mut program = Program::default();
    let mut graph = Graph::new(program.add_function("f", Signature::default()));
    let [first, second, named] = [(); 3].map(|()| graph.unknown(Mode::I32));
    graph.set_source_name(first, Some("i".into()));
    graph.set_source_name(named, Some("j".into()));

    graph.replace(first, second);
    let renamed = graph.compact();
    let [second, named] = [second, named].map(|node| renamed[node].unwrap());
    assert_eq!(graph.source_name(second), Some(&"i".into()));

    graph.replace(second, named);
    assert_eq!(graph.source_name(named), Some(&"j".into()));
    let zero = graph.int(Mode::I32, 0);
    graph.replace(named, zero);
    assert_eq!(graph.source_name(zero), None);
}
