//! Replaces what depends on the layout of types by numbers and address arithmetic.

use firth_irgraph::{Access, Declarations, Entity, EntityKind, Graph, Layout, Mode, Node, Op, Symbol, Type};

use super::effects::{Chain, word_access};
use super::emit::{Emitter, WORD, WORD_BYTES, find};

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

pub(super) fn lower(graph: &mut Graph, declarations: &Declarations) -> usize {
    let mut work = find(graph, |node| is_symbolic(graph.op(node)));
    // Older nodes come first, so that a chain of selections becomes a single offset.
    work.sort_by_key(|&node| graph.number(node));
    let e = &mut Emitter::new(graph);
    for &node in &work {
        e.locate_at(node);
        match *e.graph.op(node) {
            Op::VaArg(ty) => take_argument(e, declarations, node, ty),
            Op::VaCopy => copy_list(e, node),
            _ => {
                let value = resolve(e, declarations, node);
                e.graph.replace(node, value);
            }
        }
    }
    work.len()
}

fn layout(declarations: &Declarations, ty: Type) -> &Layout {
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
        Op::Sel(field) => return e.offset_by(e.graph.input(node, 0), field_offset(declarations, field)),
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

/// The access to a `va_list`, which is the address of the next argument.
fn list_access() -> Access {
    word_access(Mode::Ptr)
}

fn copy_list(e: &mut Emitter, node: Node) {
    let [_, destination, source] = e.graph.operands(node);
    let mut chain = Chain::before(e.graph, node);
    let next = chain.load(e, list_access(), source, 0, Mode::Ptr);
    chain.store(e, list_access(), destination, 0, next);
    chain.replace(e.graph, node, None);
}

fn take_argument(e: &mut Emitter, declarations: &Declarations, node: Node, ty: Type) {
    let (list, layout) = (e.graph.input(node, 1), layout(declarations, ty));
    let align = layout.align.min(declarations.data_layout().max_align).max(list_access().align);
    let mut chain = Chain::before(e.graph, node);
    let mut argument = chain.load(e, list_access(), list, 0, Mode::Ptr);
    if align.bytes() > WORD_BYTES {
        let address = e.node(Op::PtrToInt, WORD, &[argument]);
        let negated = e.unary(Op::Neg, address);
        let padding = e.immediate(Op::And, negated, align.bytes() as i64 - 1);
        argument = e.offset(argument, padding);
    }
    let next = e.offset_by(argument, layout.size.next_multiple_of(WORD_BYTES));
    chain.store(e, list_access(), list, 0, next);
    let mode = declarations.types().mode(ty).expect("a type with a layout has a mode");
    let value = chain.load(e, Access::new(mode, align), argument, 0, mode);
    chain.replace(e.graph, node, Some(value));
}
