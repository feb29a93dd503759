//! What a caller may ask before it compiles, so that it can take another way.

use firth_irgraph::{Graph, Op, Program};

/// Whether the program has assembly text in it. It can then be written only as [assembly](crate::Format::Assembly).
pub fn needs_assembler(program: &Program) -> bool {
    let is_text = |op: &Op| matches!(op, Op::Asm(assembly) if !assembly.template.as_bytes().is_empty());
    let has_text = |graph: &Graph| graph.nodes().any(|node| is_text(graph.op(node)));
    !program.assembly.is_empty() || program.graphs().iter().any(has_text)
}
