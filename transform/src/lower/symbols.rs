//! `lower-symbols`: replaces what depends on the layout of types by numbers and address arithmetic.

use firth_irgraph::{Declarations, Entity, EntityKind, Graph, Layout, Node, Op, Opcode, Symbol, Type};

use super::emit::{Emitter, find_among};
use super::variadic;
use super::word::Word;

pub(super) fn is_symbolic(op: &Op) -> bool {
    matches!(
        op,
        Op::Sel(_)
            | Op::SelElement(_)
            | Op::SymConst(Symbol::Size(_) | Symbol::Align(_) | Symbol::Offset(_))
            | Op::VaArg(_)
            | Op::VaCopy
    )
}

pub(super) fn lower(graph: &mut Graph, word: Word, declarations: &Declarations) -> usize {
    let opcodes = [Opcode::Sel, Opcode::SelElement, Opcode::SymConst, Opcode::VaArg, Opcode::VaCopy];
    let mut work = find_among(graph, opcodes, |node| is_symbolic(graph.op(node)));
    // Older nodes come first, so that a chain of selections becomes a single offset.
    work.sort_unstable_by_key(|&node| graph.number(node));
    let e = &mut Emitter::new(graph, word);
    for &node in &work {
        e.locate_at(node);
        match *e.graph.op(node) {
            Op::VaArg(ty) => variadic::lower_argument(e, declarations, node, ty),
            Op::VaCopy => variadic::lower_copy(e, declarations, node),
            _ => {
                let value = resolve(e, declarations, node);
                e.graph.replace(node, value);
            }
        }
    }
    work.len()
}

pub(super) fn layout(declarations: &Declarations, ty: Type) -> &Layout {
    declarations.types().layout(ty).expect("a verified graph uses only types that have a layout")
}

fn field_offset(declarations: &Declarations, field: Entity) -> u64 {
    let EntityKind::Field(owner, position) = declarations.entity(field).kind else {
        unreachable!("a verified graph selects only fields")
    };
    layout(declarations, owner).offsets[position as usize]
}

fn resolve(e: &mut Emitter, declarations: &Declarations, node: Node) -> Node {
    let bytes = match *e.graph.op(node) {
        Op::Sel(field) => {
            let [base] = e.graph.operands(node);
            return e.offset_by(base, field_offset(declarations, field));
        }
        Op::SelElement(element) => {
            let [base, index] = e.graph.operands(node);
            let bytes = e.scale(index, layout(declarations, element).size as i64);
            return e.offset(base, bytes);
        }
        Op::SymConst(Symbol::Size(ty)) => layout(declarations, ty).size,
        Op::SymConst(Symbol::Align(ty)) => layout(declarations, ty).align.bytes(),
        Op::SymConst(Symbol::Offset(field)) => field_offset(declarations, field),
        ref other => unreachable!("{} does not depend on layout", other.opcode()),
    };
    e.graph.int(e.graph.mode(node), bytes as i64)
}
