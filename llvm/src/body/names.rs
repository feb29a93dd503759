//! What nodes were called in the source.
//!
//! A node takes the first name that it is offered. The names of parameters and variables are offered as the body is
//! read, and those of other values at the end, so `x = a + b` gives its `Add` the name `x`, and not clang's `add`.

use firth_irgraph::{Graph, Name, Node, Opcode, Variable};
use rustc_hash::FxHashMap;

use super::Body;
use crate::syntax::{Kind, Token};

#[derive(Default)]
pub(super) struct SourceNames {
    /// The promoted slots that have names.
    variables: FxHashMap<Variable, Name>,
    /// Values with their `%names`, which wait until the variables have had their turn.
    temporaries: Vec<(Node, Token)>,
}

impl Body<'_> {
    /// The name in a token, unless that is a mere number.
    fn spelling(&self, token: Token) -> Option<Name> {
        if token.kind != Kind::String && token.number(self.p.scope.text).is_some() {
            return None;
        }
        // Front ends add these to the name of a variable for the slot in which they keep it.
        let name = self.p.name(token);
        let bare = name.strip_suffix(b".addr").or_else(|| name.strip_suffix(b".dbg.spill")).unwrap_or(&name);
        (!bare.is_empty()).then(|| Name::from(bare))
    }

    /// What debug information calls a local, or else what the text does.
    #[inline]
    fn name_of(&self, local: usize, written: Option<Token>) -> Option<Name> {
        self.spelling(self.plan.variable_names.get(&local).copied().or(written)?)
    }

    pub(super) fn name_parameters_and_blocks(&mut self, parameters: &[Option<Token>]) {
        for (position, (&local, &written)) in self.plan.parameters.iter().zip(parameters).enumerate() {
            let (parameter, name) = (self.b.parameter(position), self.name_of(local, written));
            self.b.set_source_name(parameter, name);
        }
        for (index, block) in self.plan.blocks.iter().enumerate() {
            if let Some(name) = block.name.and_then(|label| self.spelling(label)) {
                self.b.set_source_name(self.blocks[index], Some(name));
            }
        }
    }

    /// Names the result of the current instruction, which defines this local.
    #[inline]
    pub(super) fn name_result(&mut self, local: usize, node: Node) {
        let after_sigil = self.p.scope.text.as_bytes()[self.statement.span().start + 1];
        if let Some(name) = self.name_of(local, None) {
            self.b.suggest_source_name(node, &name);
        } else if !after_sigil.is_ascii_digit() {
            self.names.temporaries.push((node, self.statement));
        }
    }

    /// Names the variable that the slot of the current instruction, which defines this local, has become.
    pub(super) fn name_variable(&mut self, local: usize, variable: Variable) {
        if let Some(name) = self.name_of(local, Some(self.statement)) {
            self.names.variables.insert(variable, name);
        }
    }

    /// Names a value after a variable that it is stored in or loaded from.
    #[inline]
    pub(super) fn name_after(&mut self, variable: Variable, value: Node) {
        if let Some(name) = self.names.variables.get(&variable) {
            self.b.suggest_source_name(value, name);
        }
    }

    /// Offers the names that have waited.
    pub(super) fn finish_names(&mut self) {
        for (node, token) in std::mem::take(&mut self.names.temporaries) {
            if self.b.source_name(node).is_none()
                && let Some(name) = self.spelling(token)
            {
                self.b.suggest_source_name(node, &name);
            }
        }
        if !self.names.variables.is_empty() {
            name_inner_phis(&mut self.b);
        }
    }
}

/// A `Phi` that only carries a variable to another was never loaded from it, and so takes that other's name.
fn name_inner_phis(graph: &mut Graph) {
    let mut pending: Vec<Node> = graph.nodes_of([Opcode::Phi]).collect();
    while let Some(phi) = pending.pop() {
        let Some(name) = graph.source_name(phi).cloned() else { continue };
        for position in 0..graph.inputs(phi).len() {
            let input = graph.input(phi, position);
            if graph.opcode(input) == Opcode::Phi && graph.source_name(input).is_none() {
                graph.set_source_name(input, Some(name.clone()));
                pending.push(input);
            }
        }
    }
}
