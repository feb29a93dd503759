//! Operands, and the rule that a definition dominates its uses.

use firth_analysis::{Cfg, Dominators};
use firth_irgraph::{Mode, Node, Type, Variable};

use super::Body;
use crate::syntax::{Error, Kind, Result, Token, error};

/// What a local name stands for.
#[derive(Clone, Copy)]
pub(super) enum Value {
    /// Its definition has not been read.
    Unset,
    /// A node, and the node block in which the name was defined.
    Node(Node, Node),
    /// The address of a slot that is not kept in memory.
    Promoted(Promoted),
    /// A value that goes through a variable, since a dispatch block may come between it and its uses.
    Routed(Variable),
}

/// What a promoted slot has become.
#[derive(Clone, Copy)]
pub(super) enum Promoted {
    /// Nothing accesses it.
    Nothing,
    /// The variable at this position among the body's.
    Variable(u32),
}

/// A use in another node block than the definition's.
pub(super) struct DistantUse {
    name: Token,
    defined_in: Node,
    used_in: Node,
}

impl Body<'_> {
    /// Makes this the result of the current instruction, if that has a name.
    #[inline]
    pub(super) fn define(&mut self, node: Node) {
        let Some(local) = self.result.take() else { return };
        self.name_result(local, node);
        self.values[local] = if self.dispatch.is_some() && self.current != 0 {
            let mode = self.b.mode(node);
            let variable = self.b.variable(mode);
            self.b.set_value(variable, node);
            Value::Routed(variable)
        } else {
            Value::Node(node, self.b.current_block())
        };
    }

    /// The index of the local that is named next.
    #[inline]
    pub(super) fn next_local(&self) -> Option<usize> {
        self.p.at(Kind::Local).then(|| self.plan.index(self.p.position))
    }

    /// A type and then a value of it.
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Node> {
        let (ty, mode) = self.p.value_type()?;
        self.operand(ty, mode)
    }

    /// A type whose mode passes a test, and then a value of it.
    #[inline]
    pub(super) fn operand_that(&mut self, wanted: &str, fits: impl Fn(Mode) -> bool) -> Result<Node> {
        let (ty, mode) = self.type_that(wanted, fits)?;
        self.operand(ty, mode)
    }

    #[inline]
    pub(super) fn type_that(&mut self, wanted: &str, fits: impl Fn(Mode) -> bool) -> Result<(Type, Mode)> {
        let start = self.p.peek();
        match self.p.value_type()? {
            (ty, mode) if fits(mode) => Ok((ty, mode)),
            (_, mode) => Err(error(start, format!("expected {wanted}, found {}", self.p.describe(mode)))),
        }
    }

    /// A type that must have this mode, and then a value of it.
    #[inline]
    pub(super) fn operand_in(&mut self, wanted: Mode) -> Result<Node> {
        let start = self.p.peek();
        match self.p.value_type()? {
            (ty, mode) if mode == wanted => self.operand(ty, mode),
            (_, mode) => Err(error(
                start,
                format!("expected {}, found {}", self.p.describe(wanted), self.p.describe(mode)),
            )),
        }
    }

    /// A value of this type, which has this mode.
    pub(super) fn operand(&mut self, ty: Type, mode: Mode) -> Result<Node> {
        let start = self.p.peek();
        let node = if let Some(local) = self.next_local() {
            self.p.advance();
            self.local(start, local, mode)?
        } else if let Some(scalar) = self.p.scalar(mode) {
            self.b.constant(scalar)
        } else if start.kind == Kind::Global {
            self.b.address(self.p.entity()?)
        } else {
            let constant = self.p.constant(ty)?;
            self.b.materialise(&self.p.scope.program, constant).expect("LLVM has no unions")
        };
        if self.b.mode(node) == mode {
            Ok(node)
        } else {
            Err(self.wrong_type(start, self.b.mode(node), mode))
        }
    }

    #[cold]
    fn wrong_type(&self, name: Token, found: Mode, wanted: Mode) -> Box<Error> {
        let [found, wanted] = [found, wanted].map(|mode| self.p.describe(mode));
        self.p.blame(name, &format!("is {found}, but is used as {wanted}"))
    }

    #[inline]
    fn local(&mut self, name: Token, local: usize, mode: Mode) -> Result<Node> {
        match self.values[local] {
            Value::Node(node, defined_in) => {
                let used_in = self.b.current_block();
                if defined_in != used_in && defined_in != self.blocks[0] {
                    self.distant_uses.push(DistantUse { name, defined_in, used_in });
                }
                Ok(node)
            }
            Value::Routed(variable) => Ok(self.b.get_value(variable)),
            Value::Promoted(_) => Err(self.wrong_type(name, Mode::Ptr, mode)),
            Value::Unset => match self.plan.locals[local] {
                facts if facts.block.is_some() => Err(self.p.blame(name, "is a block, not a value")),
                facts if !facts.is_defined => Err(self.p.blame(name, "is not defined")),
                _ if self.is_reachable() => Err(self.not_dominated(name)),
                _ => Ok(self.b.unknown(mode)),
            },
        }
    }

    fn not_dominated(&self, name: Token) -> Box<Error> {
        self.p.blame(name, "is used where its definition does not dominate")
    }

    pub(super) fn check_dominance(&self) -> Result<()> {
        if self.distant_uses.is_empty() {
            return Ok(());
        }
        let cfg = Cfg::new(&self.b);
        let dominators = Dominators::new(&cfg);
        let is_wrong = |distant: &&DistantUse| {
            let blocks = cfg.id(distant.defined_in).zip(cfg.id(distant.used_in));
            blocks.is_some_and(|(defined_in, used_in)| !dominators.dominates(defined_in, used_in))
        };
        match self.distant_uses.iter().filter(is_wrong).min_by_key(|distant| distant.name.span().start) {
            Some(first) => Err(self.not_dominated(first.name)),
            None => Ok(()),
        }
    }
}
