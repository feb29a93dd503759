//! The dialects of an LSDA. The tests of each back end cover the rest of the writer.

use std::sync::Arc;

use firth_irgraph::{Clause, Program, Signature};

use super::Label;
use super::lsda::{Dialect, Field, Handlers, Landmark, Site};

#[test]
fn a_filter_lists_references_or_selectors() {
    let mut program = Program::default();
    let [personality, ty] =
        ["personality", "type"].map(|name| program.add_function(name, Signature::default()));
    let site =
        Site { span: [Label(0), Label(1)], pad: Label(2), clauses: Arc::new(vec![Clause::Filter(vec![ty])]) };
    let fields = |is_ehabi| {
        let dialect = Dialect { filters_hold_references: is_ehabi, references_are_addresses: is_ehabi };
        let landmarks = [Landmark::Label(Label(0)), Landmark::Call, Landmark::Label(Label(1))];
        let handlers = Handlers { sites: vec![site.clone()], types: Vec::new() };
        handlers.into_lsda(personality, dialect, landmarks.into_iter(), 12).fields
    };
    assert!(fields(true).ends_with(&[Field::Type(Some(ty)), Field::Type(None)]));
    assert!(fields(false).ends_with(&[Field::Type(Some(ty)), Field::Byte(1), Field::Byte(0)]));
}
