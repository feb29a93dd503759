//! The checks on reachable blocks: how they end, and where their edges lead.

use firth_irgraph::{Node, Op, Output};

use super::{Check, Fault, Verifier};
use crate::Cfg;

impl Verifier<'_> {
    pub(super) fn check_control(self, cfg: &Cfg) -> Result<(), Fault> {
        let graph = self.graph;
        if !graph.inputs(graph.start_block()).is_empty() {
            return Err((graph.start_block(), "no edge may enter the start block".into()));
        }
        if let Some(node) = graph.members(graph.end_block()).find(|&node| node != graph.end()) {
            return Err((node, "only End may be in the end block".into()));
        }
        if let Some(phi) = graph.phis(graph.start_block()).next() {
            return Err((phi, "a Phi cannot be in the start block".into()));
        }
        let mut computed_jump = None;
        for &block in &cfg.blocks()[..cfg.end().index()] {
            let terminator = self.sole_terminator(block).map_err(|rule| (block, rule))?;
            self.check_terminator(terminator).map_err(|rule| (terminator, rule))?;
            for exit in graph.exits(block) {
                self.check_edge(exit).map_err(|rule| (exit, rule))?;
            }
            if matches!(graph.op(terminator), Op::IJmp)
                && let Some(other) = computed_jump.replace(terminator)
            {
                return Err((
                    terminator,
                    format!("a graph has only one IJmp, but there is also {}", self.name(other)),
                ));
            }
        }
        Ok(())
    }

    fn sole_terminator(self, block: Node) -> Result<Node, String> {
        let graph = self.graph;
        let by_exit = graph.exits(block).map(|exit| graph.skip_proj(exit));
        let mut terminators =
            by_exit.chain(graph.body(block).filter(|&node| graph.opcode(node).is_terminator()));
        let first = terminators.next().ok_or("a reachable block must have a terminator")?;
        match terminators.find(|&other| other != first) {
            Some(other) => Err(format!("both {} and {} end it", self.name(other), self.name(first))),
            None => Ok(first),
        }
    }

    /// Checks that the node has all its edges, and that nothing in its block comes after it.
    fn check_terminator(self, terminator: Node) -> Check {
        let graph = self.graph;
        let outputs = self.outputs(terminator);
        let require = |output: Output| {
            ensure!(outputs.binary_search(&output).is_ok(), "it lacks its {output:?} edge");
            Ok(())
        };
        match graph.op(terminator) {
            Op::Cond(_) => [Output::True, Output::False].into_iter().try_for_each(require)?,
            Op::Switch(table) => {
                let targets = table.cases.iter().map(|&(_, target)| target).chain([0]);
                targets.map(Output::Target).try_for_each(require)?;
            }
            Op::IJmp => {
                ensure!(!outputs.is_empty(), "it must have at least one Target edge");
            }
            op if op.opcode().is_terminator() => {}
            _ => [Output::Regular, Output::Exception].into_iter().try_for_each(require)?,
        }
        for user in
            graph.find_proj(terminator, Output::Memory).into_iter().flat_map(|memory| graph.users(memory))
        {
            ensure!(
                graph.block(user) != graph.block(terminator) || matches!(graph.op(user), Op::Phi),
                "it ends its block, but {} uses its memory there",
                self.name(user)
            );
        }
        Ok(())
    }

    fn check_edge(self, edge: Node) -> Check {
        let graph = self.graph;
        let Some(target) = graph.only_user(edge) else {
            return Err(format!(
                "a control edge must enter one block once, not {} times",
                graph.users(edge).count()
            ));
        };
        if graph.opcode(edge).leaves_function() {
            ensure!(target == graph.end_block(), "it must enter the end block, not {}", self.name(target));
        } else {
            ensure!(
                target != graph.end_block(),
                "only Return, Unreachable, Raise and Resume may enter the end block"
            );
        }
        Ok(())
    }
}
