//! A branch on unspecified bits whose arms only compute and meet again, as C's `?:` gives.
//!
//! That is a `Mux` in the form of control flow, so it is treated as one: both arms are computed, and each `Phi` keeps
//! the bits on which they agree. Real programs rely on it: zlib adjusts table entries that it has never written.

use firth_irgraph::{Node, Op, Output, Use};

use super::code::Code;
use super::{Interpreter, Stop, pure};

/// One way from a branch to a join.
struct Arm<'a> {
    edges: Vec<Node>,
    floating: &'a [Node],
    entry: Use,
}

fn arm<'a>(code: &'a Code, branch: Node, output: Output) -> Option<Arm<'a>> {
    let graph = &*code.graph;
    let edge = graph.find_proj(branch, output)?;
    let entry = graph.destination(edge)?;
    if graph.inputs(entry.user).len() > 1 {
        return Some(Arm { edges: vec![edge], floating: &[], entry });
    }
    let [_, ref floating @ .., jump] = code.counted[code.cfg.id(entry.user)?.index()][..] else {
        return None;
    };
    if *graph.op(jump) != Op::Jmp || !floating.iter().all(|&node| graph.opcode(node).is_floating()) {
        return None;
    }
    Some(Arm { edges: vec![edge, jump], floating, entry: graph.destination(jump)? })
}

impl Interpreter<'_> {
    /// Goes on at the join. The true arm is the one that is counted.
    pub(super) fn take_both_arms(&mut self, code: &Code, branch: Node) -> Result<(), Stop> {
        let graph = &*code.graph;
        let arms = arm(code, branch, Output::True).zip(arm(code, branch, Output::False));
        let (yes, no) = arms
            .filter(|(yes, no)| yes.entry.user == no.entry.user)
            .ok_or_else(|| Stop::unspecified("the condition of a branch"))?;
        for &node in yes.floating.iter().chain(no.floating) {
            if graph.mode(node).is_data()
                && !matches!(graph.op(node), Op::Const(_) | Op::SymConst(_) | Op::Unknown)
            {
                self.set(node, &self.compute(code, node));
            }
        }
        let mut merged = Vec::new();
        for phi in graph.phis(yes.entry.user).filter(|&phi| graph.mode(phi).is_data()) {
            let condition = self.value(graph.input(branch, 0));
            let [if_true, if_false] = [&yes, &no].map(|arm| self.value(graph.input(phi, arm.entry.position)));
            merged.push((
                phi,
                pure::apply(self.types(), &Op::Mux, graph.mode(phi), &[condition, if_true, if_false]),
            ));
        }
        // Taking the edges gives the `Phi`s the true arm's values, which the merged ones then replace.
        for &edge in &yes.edges {
            self.take_edge(code.edge_of[edge])?;
        }
        for (phi, value) in &merged {
            self.set(*phi, value);
        }
        Ok(())
    }
}
