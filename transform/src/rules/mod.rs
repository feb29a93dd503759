//! Rewrite rules: reading them, proving them, and showing them to other engines. [`Rewrite`](crate::passes::Rewrite) applies them.
//!
//! ```
//! use firth_transform::passes::Rewrite;
//! use firth_transform::rules::RuleSet;
//! use firth_transform::{Pass, Registry};
//!
//! let rules = RuleSet::parse("mine.rules", "firth-rules 1\n triple: x * 3 => (x << 1) + x")?;
//! assert!(rules.names().eq(["triple"]));
//! Registry::default().register(Pass::graph(Rewrite::default().with_rules(rules)));
//! # Ok::<(), firth_irgraph::ReadError>(())
//! ```

mod concrete;
mod expand;
mod instance;
mod interpret;
mod meaning;
mod operations;
mod pattern;
mod plan;
mod prove;
mod search;
mod solver;
#[cfg(test)]
mod tests;

/// What the build script makes of the files in `built_in`.
mod compiled {
    use std::borrow::Cow::Borrowed;

    use firth_irgraph::{Node, Opcode};
    use firth_rules::{Kind, Operator, Rule, Sort, Term};

    use super::Search;

    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

use std::sync::Arc;

use firth_irgraph::{CustomOp, Node, ReadError};
use firth_rules::Rule;

pub use self::concrete::{ConcreteRule, Expression};
use self::interpret::Interpreted;
pub(crate) use self::plan::Plan;
pub use self::prove::{ProofOptions, Verdict};
pub(crate) use self::search::Search;
pub use self::solver::SolverError;

/// Rules that have been read and checked, but not proved.
#[derive(Clone, Debug)]
pub struct RuleSet {
    rules: Arc<[Interpreted]>,
    operations: Arc<[CustomOp]>,
}

impl RuleSet {
    /// The rules in `text`, the content of `file`.
    pub fn parse(file: &str, text: &str) -> Result<Self, ReadError> {
        Self::parse_with(file, text, &[])
    }

    /// As [`parse`](Self::parse), for rules that may also call these operations by their names.
    ///
    /// ```
    /// use firth_irgraph::{CustomOp, Mode, Op};
    /// use firth_transform::rules::RuleSet;
    ///
    /// let nand = CustomOp::define("nand", &[Mode::I32; 2], |graph, operands| {
    ///     let both = graph.and(operands[0], operands[1]);
    ///     graph.unary(Op::Not, both)
    /// });
    /// let text = "firth-rules 2\n make-nand: ~once(x & y) => nand(x, y)";
    /// RuleSet::parse_with("mine.rules", text, &[nand.finish()?])?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn parse_with(file: &str, text: &str, operations: &[CustomOp]) -> Result<Self, ReadError> {
        let located = |error: firth_rules::Error| ReadError::new(file, text, error.span, error.cause);
        let signatures = operations.iter().map(operations::signature).collect();
        let content = firth_rules::parse(text, signatures).map_err(located)?;
        let mut operations = operations.to_vec();
        for definition in &content.definitions {
            operations.push(operations::define(definition, text, &operations).map_err(located)?);
        }
        Ok(Self::new(content.rules, operations.into()))
    }

    fn new(rules: impl IntoIterator<Item = Rule>, operations: Arc<[CustomOp]>) -> Self {
        let rules = rules.into_iter().map(|rule| Interpreted::new(rule, operations.clone())).collect();
        Self { rules, operations }
    }

    /// The rules that are compiled into Firth. They and their names may change between releases.
    pub fn built_in() -> Self {
        Self::new(compiled::RULES.iter().cloned(), Arc::default())
    }

    /// The names of the rules, in the order in which they are tried.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|entry| &*entry.rule.name)
    }

    /// The users' operations that the rules were given, and then those that their file defines.
    pub fn operations(&self) -> &[CustomOp] {
        &self.operations
    }

    /// The first rule that applies to the node.
    pub(crate) fn find(&self, search: &mut Search, node: Node) -> Option<&Rule> {
        self.rules.iter().find(|entry| entry.applies(search, node)).map(|entry| &entry.rule)
    }
}
