//! The passes on values, control flow and loops: what they must leave alone, and what they do on each target.

mod choices;
mod clamps;
mod loops;
mod restrictions;
mod targets;

use firth_irgraph::{EntityKind, Function, Graph, Opcode, Program, Target};
use firth_transform::{Driver, DriverOptions, Pipeline, Registry};

/// The program with these entities, among which is a function `f`. In the text, `word` is the target's word.
fn program(target: Target, entities: &str) -> Program {
    let entities = entities.replace("word", &target.description().word().to_string());
    let target = target.name().replace('-', "_");
    Program::from_text("test.fir", &format!("firth 2\ntarget {target}\n{entities}"))
        .unwrap_or_else(|error| panic!("{error}"))
}

fn with_attributes(mut program: Program, name: &str, edit: impl FnOnce(&mut Function)) -> Program {
    let entity = program.find(name).unwrap();
    let EntityKind::Function(function) = &mut program.entity_mut(entity).kind else {
        panic!("not a function")
    };
    edit(function);
    program
}

/// The graph of `f` after the passes, each of which must leave a program that verifies.
fn after(mut program: Program, passes: &str) -> Graph {
    let mut options = DriverOptions::default();
    options.verify_each = true;
    let pipeline = Pipeline::parse(passes, &Registry::default()).unwrap();
    Driver::new(options).run(&pipeline, &mut program).unwrap_or_else(|error| panic!("{error}"));
    program.graph(program.find("f").unwrap()).unwrap().clone()
}

fn count(graph: &Graph, opcode: Opcode) -> usize {
    graph.nodes_of([opcode]).count()
}
