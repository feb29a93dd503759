//! What a caller may ask before it compiles, so that it can take another way.

use firth_irgraph::{Graph, Op, Program};

/// Whether the program has assembly text in it. It should then be written as [assembly](crate::Format::Assembly): only
/// the simplest text, and only that of x86-64, can go straight into an object.
pub fn needs_assembler(program: &Program) -> bool {
    let is_text = |op: &Op| matches!(op, Op::Asm(assembly) if !assembly.template.as_bytes().is_empty());
    let has_text = |graph: &Graph| graph.nodes().any(|node| is_text(graph.op(node)));
    !program.assembly.is_empty() || program.graphs().iter().any(has_text)
}
