//! Inliners with one mistake. Each misreads the call or the callee, and then inlines rightly what it has understood.

use firth_irgraph::{Entity, Graph, Mode, Node, Op, Opcode, Program};
use firth_transform::inlining::inline_call;
use firth_transform::{Pass, PassError, ProgramContext, ProgramPass};

use super::{assert_is_caught, assert_is_right, is_everywhere, only_if, previous};

/// So many arguments travel in registers on ARM.
const ARGUMENT_REGISTERS: usize = 4;
/// The memory and the callee come before a call's arguments.
const FIRST_ARGUMENT: usize = 2;

#[derive(Clone, Copy)]
struct Site {
    caller: Entity,
    call: Node,
    callee: Entity,
}

/// Inlines the calls that `entry` has at first, after the function has had its way with each.
struct Inliner(fn(&mut Program, Site) -> Option<()>);

impl ProgramPass for Inliner {
    fn name(&self) -> &str {
        "inliner"
    }

    fn description(&self) -> &str {
        "May be wrong"
    }

    fn run(&self, program: &mut Program, _: &mut ProgramContext) -> Result<bool, PassError> {
        let Some(graph) = program.find("entry").and_then(|entry| program.graph(entry)) else {
            return Ok(false);
        };
        let (caller, mut is_changed) = (graph.function(), false);
        for call in graph.nodes_of([Opcode::Call]).collect::<Vec<_>>() {
            let graph = program.graph(caller).unwrap();
            let callee = graph.contains(call).then(|| graph.direct_callee(call)).flatten();
            let Some(callee) = callee.filter(|&callee| program.graph(callee).is_some()) else { continue };
            let mut misread = program.clone();
            _ = self.0(&mut misread, Site { caller, call, callee });
            if inline_call(&mut misread, caller, call).is_ok() {
                // The callee itself stays as it was.
                misread.entity_mut(callee).ty = program.entity(callee).ty;
                misread.set_graph(program.graph(callee).unwrap().clone());
                (*program, is_changed) = (misread, true);
            }
        }
        Ok(is_changed)
    }
}

fn graph_of(program: &mut Program, function: Entity) -> &mut Graph {
    program.split_mut().1.get_mut(function).unwrap()
}

fn returns_of(graph: &Graph) -> Vec<Node> {
    graph.nodes_of([Opcode::Return]).collect()
}

#[test]
fn without_a_mistake_it_is_right() {
    assert_is_right(Pass::program(Inliner(|_, _| None)));
}

#[test]
fn the_arguments_on_the_stack_are_taken_in_reverse() {
    assert_is_caught(Pass::program(Inliner(|program, Site { caller, call, .. }| {
        let graph = graph_of(program, caller);
        let mut inputs = graph.inputs(call).to_vec();
        let on_stack = inputs.get_mut(FIRST_ARGUMENT + ARGUMENT_REGISTERS..)?;
        only_if(on_stack.iter().all(|&argument| graph.mode(argument) == graph.mode(on_stack[0])))?;
        on_stack.reverse();
        graph.set_inputs(call, &inputs);
        Some(())
    })));
}

#[test]
fn an_argument_that_is_passed_by_value_is_not_copied() {
    assert_is_caught(Pass::program(Inliner(|program, Site { caller, call, callee }| {
        only_if(program.graph(caller)?.call_site(call)?.signature == program.entity(callee).ty)?;
        let mut signature = program.signature(callee).clone();
        signature.parameters.iter_mut().for_each(|parameter| parameter.by_value = None);
        let ty = program.types().function(signature);
        program.entity_mut(callee).ty = ty;
        let graph = graph_of(program, caller);
        let mut site = graph.call_site(call)?.clone();
        site.signature = ty;
        graph.set_op(call, Op::Call(site), Mode::Tuple);
        Some(())
    })));
}

#[test]
fn every_return_gives_the_result_of_the_last() {
    assert_is_caught(Pass::program(Inliner(|program, Site { callee, .. }| {
        let graph = graph_of(program, callee);
        let returns = returns_of(graph);
        let result =
            *graph.inputs(*returns.last()?).get(1).filter(|&&result| is_everywhere(graph, result))?;
        returns.into_iter().for_each(|exit| graph.set_input(exit, 1, result));
        Some(())
    })));
}

#[test]
fn the_memory_of_an_early_return_is_not_merged() {
    assert_is_caught(Pass::program(Inliner(|program, Site { callee, .. }| {
        let graph = graph_of(program, callee);
        for &exit in returns_of(graph).split_last()?.1 {
            if let Some(store) = previous(graph, exit).filter(|&node| graph.opcode(node) == Opcode::Store) {
                graph.remove_memory_operation(store);
            }
        }
        Some(())
    })));
}
