//! What tuples offer, and the checks on the `Proj`s that read them.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Output, Outputs, SwitchTable};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Check, Verifier};

/// The mode that a `Proj` of this output must have, or `None` if the node has no such output.
pub fn output_mode(declarations: &Declarations, graph: &Graph, tuple: Node, output: Output) -> Option<Mode> {
    let offers = |group| graph.opcode(tuple).shape().outputs.contains(&group);
    let is_call = matches!(graph.op(tuple), Op::Call(_));
    match output {
        Output::Memory => offers(Outputs::Memory).then_some(Mode::Memory),
        Output::Value(index) => value_mode(declarations, graph, tuple, index as usize),
        Output::True | Output::False => offers(Outputs::Branches).then_some(Mode::Control),
        Output::Target(_) => offers(Outputs::Targets).then_some(Mode::Control),
        Output::Regular | Output::Exception => offers(Outputs::Throws).then_some(Mode::Control),
        Output::Thrown => is_call.then_some(Mode::Ptr),
        Output::Selector => is_call.then_some(Mode::I32),
        _ => None,
    }
}

fn value_mode(declarations: &Declarations, graph: &Graph, tuple: Node, index: usize) -> Option<Mode> {
    let types = declarations.types();
    match graph.op(tuple) {
        Op::Start => {
            let signature = types.signature(declarations.entity(graph.function()).ty)?;
            types.mode(signature.parameters.get(index)?.ty)
        }
        Op::Asm(assembly) => assembly.results.get(index).copied(),
        _ if index > 0 => None,
        Op::Call(site) => types.mode(types.signature(site.signature)?.result?.ty),
        Op::Div(_) | Op::Mod(_) => graph.inputs(tuple).get(1).map(|&left| graph.mode(left)),
        Op::Load(access) | Op::CompareExchange(access) => Some(access.mode),
        Op::AtomicUpdate(atomic) => Some(atomic.access.mode),
        Op::Alloc(_) | Op::StackSave | Op::SelMethod(_) | Op::Cast(_) => Some(Mode::Ptr),
        Op::InstOf(_) => Some(Mode::I1),
        Op::VaArg(ty) => types.mode(*ty),
        _ => None,
    }
}

impl Verifier<'_> {
    pub(super) fn check_proj(self, proj: Node, output: Output) -> Check {
        let graph = self.graph;
        let (tuple, mode) = (graph.input(proj, 0), graph.mode(proj));
        let Some(wanted) = output_mode(self.declarations, graph, tuple, output) else {
            return Err(format!("{} has no output {output:?}", self.name(tuple)));
        };
        ensure!(mode == wanted, "output {output:?} of {} is {wanted}, not {mode}", self.name(tuple));
        ensure!(graph.block(proj) == graph.block(tuple), "it must be in the block of {}", self.name(tuple));
        Ok(())
    }

    /// The outputs of a tuple that have `Proj`s, in order.
    pub(super) fn outputs(self, tuple: Node) -> SmallVec<[Output; 8]> {
        let mut outputs: SmallVec<_> = self.graph.projs(tuple).map(|(output, _)| output).collect();
        outputs.sort_unstable();
        outputs
    }

    pub(super) fn check_outputs(self, tuple: Node) -> Check {
        let outputs = self.outputs(tuple);
        for pair in outputs.windows(2) {
            ensure!(pair[0] != pair[1], "it has two Projs for its output {:?}", pair[0]);
        }
        for thrown in [Output::Thrown, Output::Selector] {
            ensure!(
                !outputs.contains(&thrown) || outputs.contains(&Output::Exception),
                "its output {thrown:?} is read, but it has no exception edge"
            );
        }
        Ok(())
    }

    pub(super) fn check_cases(self, switch: Node, table: &SwitchTable) -> Check {
        let mode = self.graph.mode(self.graph.input(switch, 0));
        ensure!(mode.is_int(), "its selector must be one integer, not {mode}");
        let mut seen = FxHashSet::default();
        for (position, (value, _)) in table.cases.iter().enumerate() {
            ensure!(value.mode() == mode, "case {position} must be {mode}, not {}", value.mode());
            ensure!(seen.insert(value), "case {position} repeats the value of an earlier one");
        }
        for (output, _) in self.graph.projs(switch) {
            let unweighted =
                matches!(output, Output::Target(target) if target as usize >= table.weights.len());
            ensure!(table.weights.is_empty() || !unweighted, "it has weights, but none for {output:?}");
        }
        Ok(())
    }
}
