//! The data in a trace. `browser.js` tests the page itself.

use firth_irgraph::*;
use firth_transform::{Driver, Pass, Pipeline, Registry};
use firth_view::{TraceOptions, Tracer};
use serde_json::{Value, json};

use crate::sum;

fn trace(passes: &str) -> Value {
    let mut registry = Registry::default();
    registry.register(Pass::from_fn("or-for-add", "Is wrong", |graph, _| {
        let add = graph.nodes_of([Opcode::Add]).last().unwrap();
        graph.set_current_reason(Some("whim"));
        let [left, right] = graph.operands(add);
        let or = graph.or(left, right);
        graph.replace(add, or);
        Ok(true)
    }));
    registry.register(Pass::from_fn("or-then-xor", "Is wrong twice", |graph, _| {
        let add = graph.nodes_of([Opcode::Add]).last().unwrap();
        let [left, right] = graph.operands(add);
        graph.set_current_reason(Some("first"));
        let or = graph.or(left, right);
        graph.replace(add, or);
        graph.set_current_reason(Some("second"));
        let xor = graph.xor(left, right);
        graph.replace(or, xor);
        Ok(true)
    }));
    registry.register(Pass::from_fn(
        "lend-users",
        "Edits a node while a stand-in has its users",
        |graph, _| {
            let add = graph.nodes_of([Opcode::Add]).last().unwrap();
            let stand_in = graph.unknown(Mode::I32);
            graph.replace_uses(add, stand_in);
            graph.set_op(add, Op::Sub, Mode::I32);
            graph.replace(stand_in, add);
            Ok(true)
        },
    ));
    let (mut program, graph) = sum(b"sum");
    let function = graph.function();
    program.set_graph(graph);
    let tracer = Tracer::new(&mut program, function, TraceOptions::default());
    Driver::default()
        .with_observer(&tracer)
        .run(&Pipeline::parse(passes, &registry).unwrap(), &mut program)
        .unwrap();
    let page = tracer.html();
    let data = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

#[test]
fn a_step_tells_what_was_made_and_replaced_and_why() {
    let (_, graph) = sum(b"sum");
    let old = graph.number(graph.nodes_of([Opcode::Add]).last().unwrap());
    let data = trace("dead-entities,or-for-add");
    let [input, idle, busy] = &data["steps"].as_array().unwrap()[..] else { panic!("{data}") };
    assert_eq!([input, idle, busy].map(|step| step["state"].clone()), [0, 0, 1]);
    let new =
        &data["versions"].as_array().unwrap().iter().find(|node| node["opcode"] == "Or").unwrap()["number"];
    assert_eq!(busy["replaced"], json!([{ "old": old, "heir": new, "reasons": ["whim"], "isGuess": false }]));
    assert_eq!([&busy["made"][0]["from"], &busy["made"][0]["reason"]], [new, &json!("whim")]);
}

#[test]
fn a_node_that_gets_its_users_back_was_not_replaced() {
    let data = trace("lend-users");
    assert_eq!(data["steps"][1]["state"], 1);
    assert_eq!(data["steps"][1]["replaced"], json!([]));
}

#[test]
fn a_chain_of_replacements_is_followed_to_its_end() {
    let data = trace("or-then-xor");
    let xor = data["versions"].as_array().unwrap().iter().find(|node| node["opcode"] == "Xor").unwrap();
    let [replacement] = &data["steps"][1]["replaced"].as_array().unwrap()[..] else { panic!("{data}") };
    assert_eq!(
        [&replacement["heir"], &replacement["reasons"]],
        [&xor["number"], &json!(["first", "second"])]
    );
}
