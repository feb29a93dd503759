//! Both forms give back all that they were given, as told by `Debug` and not by the forms themselves.

use firth_irgraph::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::random;

fn describe_graph(graph: &Graph, lines: &mut Vec<String>) {
    let number = |node: Node| graph.number(node);
    let mut grown = graph.clone();
    let next = grown.unknown(Mode::I1);
    let state = (graph.is_placed(), graph.is_folding(), graph.knows_backedges(), grown.number(next));
    lines.push(format!("{:?}", (graph.function(), number(graph.start()), number(graph.end()), state)));
    let mut nodes: Vec<Node> = graph.nodes().collect();
    nodes.sort_by_key(|&node| number(node));
    for node in nodes {
        let flag = |position| graph.is_backedge(node, position).filter(|_| *graph.op(node) == Op::Block);
        let inputs: Vec<_> =
            graph.inputs(node).iter().enumerate().map(|(i, &of)| (number(of), flag(i))).collect();
        let place = (
            graph.block(node).map(number),
            graph.location(node),
            graph.source_name(node),
            graph.uses(node).count(),
        );
        lines.push(format!("{:?}", (number(node), graph.op(node), graph.mode(node), inputs, place)));
    }
}

/// Everything in the program, with each type and constant named after the first entity that has it.
fn describe(program: &Program) -> Vec<String> {
    let (types, constants, alias) = (program.types(), program.constants(), &program.alias_types);
    let mut lines = vec![
        format!("{:?}", (program.data_layout(), &program.source_name, program.source_files(), types.named())),
        format!("{:?}", (alias.types(), alias.tags(), &program.constructors, &program.destructors)),
        format!("{:?}", (&program.assembly, program.target(), &program.target_flags)),
        format!("{:?}", (program.wchar_size, program.min_enum_size)),
    ];
    let mut names = Vec::new();
    for (position, entity) in program.entities().enumerate() {
        let data = program.entity(entity);
        lines.push(format!("{:?}", (entity, program.name(entity), data)));
        lines.push(format!("{:?}", (types.name(data.ty), types.kind(data.ty), types.layout(data.ty))));
        names.push((format!("{:?}", data.ty), format!("type {position}")));
        if let Some(constant) = data.as_global().and_then(|global| global.initialiser) {
            lines.push(format!("{:?}", (constants.ty(constant), constants.kind(constant))));
            names.push((format!("{constant:?}"), format!("constant {position}")));
        }
    }
    program.graphs().iter().for_each(|graph| describe_graph(graph, &mut lines));
    // `AliasType(0)` is no `Type(0)`.
    let text = lines.join("\n").replace("AliasType(", "Alias(");
    let text = names.iter().fold(text, |text, (handle, name)| text.replace(handle, name));
    text.lines().map(String::from).collect()
}

#[track_caller]
fn assert_same_lines<T: AsRef<str>>(left: impl IntoIterator<Item = T>, right: impl IntoIterator<Item = T>) {
    let mut right = right.into_iter();
    for line in left {
        assert_eq!(Some(line.as_ref()), right.next().as_ref().map(T::as_ref));
    }
    assert!(right.next().is_none());
}

/// The text with a few of its pieces cut out, repeated or moved.
fn mutated(text: &str, edits: &[(usize, usize, usize)]) -> String {
    let mut text = text.to_owned();
    for &(from, to, length) in edits {
        let piece = |at: usize, length| text.floor_char_boundary(at)..text.floor_char_boundary(at + length);
        let (copied, replaced) = (piece(from % text.len(), length % 5), piece(to % text.len(), length / 5));
        let copy = text[copied].to_owned();
        text.replace_range(replaced, &copy);
    }
    text
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn text_holds_everything(seed: u64) {
        let program = random::program(seed, false);
        let read = Program::from_text("random.fir", &program.to_text()).unwrap_or_else(|error| panic!("{error}"));
        assert_same_lines(describe(&program), describe(&read));
    }

    #[test]
    fn json_holds_everything(seed: u64) {
        let program = random::program(seed, false);
        let read = Program::from_json("random.json", &program.to_json()).unwrap_or_else(|error| panic!("{error}"));
        assert_same_lines(describe(&program), describe(&read));
    }

    #[test]
    fn output_does_not_depend_on_handles(seed: u64) {
        let [program, shuffled] = [false, true].map(|shuffled| random::program(seed, shuffled));
        assert_same_lines(program.to_text().lines(), shuffled.to_text().lines());
        assert_same_lines(program.to_json().lines(), shuffled.to_json().lines());
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_at_one_of_its_lines(
        seed: u64,
        edits in prop::collection::vec((0..1usize << 20, 0..1usize << 20, 0..25usize), 8),
    ) {
        let program = random::program(seed, false);
        let (text, json) = (program.to_text(), program.to_json());
        for edit in edits.chunks(1) {
            let (text, json) = (mutated(&text, edit), mutated(&json, edit));
            for (result, file) in [(Program::from_text("f", &text), &text), (Program::from_json("f", &json), &json)] {
                match result {
                    Ok(read) => prop_assert!(Program::from_text("f", &read.to_text()).is_ok()),
                    Err(error) => {
                        prop_assert!(error.line() <= file.lines().count() + 1);
                        prop_assert!(error.to_string().len() < 2000);
                    }
                }
            }
        }
    }
}

#[test]
fn a_long_chain_needs_no_stack() {
    let mut program = Program::default();
    let mut graph = Graph::new(program.add_function("chain", Signature::default()));
    let first = graph.unknown(Mode::I32);
    let last = (0..100_000).fold(first, |node, _| graph.new_node(Op::Not, Mode::I32, None, &[node]));
    graph.set_inputs(graph.end(), &[last]);
    program.set_graph(graph);
    let text = program.to_text();
    assert!(Program::from_text("chain.fir", &text).unwrap().to_text() == text);
    assert!(Program::from_json("chain.json", &program.to_json()).unwrap().to_text() == text);
}
