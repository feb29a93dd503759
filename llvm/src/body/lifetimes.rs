//! `llvm.lifetime.start` and `llvm.lifetime.end`.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode};

use super::Body;
use super::values::Promoted;
use crate::syntax::{Kind, Result};

#[derive(Default)]
pub(super) struct Lifetimes {
    /// The `Unknown`s that variables were reset to. Most are overwritten unread.
    resets: Vec<Node>,
    /// A lifetime starts at an address that may be that of one of several slots.
    has_unclear_start: bool,
}

impl Lifetimes {
    pub(super) fn finish(self, graph: &mut Graph) {
        for unknown in self.resets {
            graph.kill_if_unused(unknown);
        }
        // The other markers would show a slot as dead after such a start, while it is in use.
        if self.has_unclear_start {
            let markers: Vec<Node> = graph.nodes_of([Opcode::LifetimeStart, Opcode::LifetimeEnd]).collect();
            for marker in markers {
                graph.replace(marker, graph.input(marker, 0));
            }
        }
    }
}

impl Body<'_> {
    /// Reads a marker from its arguments, which began with a size before LLVM 22. It has no result.
    pub(super) fn lifetime_marker(&mut self, op: Op) -> Result<Option<Node>> {
        self.p.expect(Kind::OpenParen)?;
        if self.p.word() == "i64" {
            self.p.skip_operand();
            self.p.comma()?;
        }
        let (ty, mode) = self.type_that("a pointer", |mode| mode == Mode::Ptr)?;
        self.p.passing()?;
        let promoted = self.take_promoted();
        let address = if promoted.is_some() { None } else { Some(self.operand(ty, mode)?) };
        self.p.expect(Kind::CloseParen)?;
        self.p.skip_attributes()?;
        self.notes()?;

        let is_start = op == Op::LifetimeStart;
        if let Some(address) = address {
            match self.b.opcode(address) {
                Opcode::Slot => _ = self.b.effect(op, &[address]),
                Opcode::Phi | Opcode::Mux if is_start => self.lifetimes.has_unclear_start = true,
                _ => {}
            }
        } else if is_start && let Some(Promoted::Variable(variable)) = promoted {
            let unknown = self.reset_variable(variable);
            self.lifetimes.resets.push(unknown);
        }
        Ok(None)
    }
}
