//! `VaArg` and `VaCopy`, for each structure of [`VaList`].
//!
//! The simplest list is the address of the next argument in memory. The others also point into an area where the
//! function has saved its argument registers, with a cursor for the general ones and another for the float ones. An
//! argument comes from there while enough registers of its class are left, and otherwise from the stack. A `Mux`
//! chooses the address, so no block is added.

use firth_irgraph::{Access, Align, Declarations, Mode, Node, Op, Relation, Sign, Type, VaList};

use super::effects::Chain;
use super::emit::Emitter;
use super::symbols::layout;

/// The room that a general register, and a float register, take in the save area.
const GENERAL_SLOT_BYTES: u64 = 8;
const FLOAT_SLOT_BYTES: u64 = 16;
/// The largest value that is passed in registers.
const MAX_REGISTER_BYTES: u64 = 16;

/// A member of a `va_list`.
#[derive(Clone, Copy)]
struct Field {
    offset: u64,
    mode: Mode,
}

const fn address_at(offset: u64) -> Field {
    Field { offset, mode: Mode::Ptr }
}

const fn cursor_at(offset: u64) -> Field {
    Field { offset, mode: Mode::I32 }
}

/// [`VaList::Pointer`].
const NEXT: Field = address_at(0);

/// [`VaList::SystemV`]. Each cursor counts up from the start of the one save area, where the general registers come
/// first.
mod system_v {
    use super::{Field, address_at, cursor_at};

    pub(super) const GENERAL_CURSOR: Field = cursor_at(0);
    pub(super) const FLOAT_CURSOR: Field = cursor_at(4);
    pub(super) const STACK: Field = address_at(8);
    pub(super) const SAVE_AREA: Field = address_at(16);
    pub(super) const ALL: &[Field] = &[GENERAL_CURSOR, FLOAT_CURSOR, STACK, SAVE_AREA];
}

/// [`VaList::Aapcs64`]. Each cursor is negative, and counts up towards the top of its own save area.
mod aapcs64 {
    use super::{Field, address_at, cursor_at};

    pub(super) const STACK: Field = address_at(0);
    pub(super) const GENERAL_TOP: Field = address_at(8);
    pub(super) const FLOAT_TOP: Field = address_at(16);
    pub(super) const GENERAL_CURSOR: Field = cursor_at(24);
    pub(super) const FLOAT_CURSOR: Field = cursor_at(28);
    pub(super) const ALL: &[Field] = &[STACK, GENERAL_TOP, FLOAT_TOP, GENERAL_CURSOR, FLOAT_CURSOR];
}

pub(super) fn lower_copy(e: &mut Emitter, declarations: &Declarations, node: Node) {
    let [_memory, destination, source] = e.graph.operands(node);
    let fields = match declarations.target().description().va_list {
        VaList::SystemV => system_v::ALL,
        VaList::Aapcs64 => aapcs64::ALL,
        _ => &[NEXT],
    };
    let mut chain = Chain::before(e.graph, node);
    let access = e.word.access(Mode::Ptr);
    for field in fields {
        let value = chain.load(e, access, source, field.offset, field.mode);
        chain.store(e, access, destination, field.offset, value);
    }
    chain.replace(e.graph, node, None);
}

pub(super) fn lower_argument(e: &mut Emitter, declarations: &Declarations, node: Node, ty: Type) {
    let [_memory, list] = e.graph.operands(node);
    let chain = Chain::before(e.graph, node);
    let mut reader = Reader { e, declarations, chain, list };
    let value = match declarations.target().description().va_list {
        VaList::Pointer => reader.take(ty),
        _ => reader.take_each_scalar(ty),
    };
    let Reader { chain, .. } = reader;
    chain.replace(e.graph, node, Some(value));
}

/// The size and alignment of an argument.
#[derive(Clone, Copy)]
struct Argument {
    mode: Mode,
    size: u64,
    align: Align,
}

impl Argument {
    fn is_float_class(self) -> bool {
        self.mode.is_float() || matches!(self.mode, Mode::Vector(_))
    }

    /// The room that it takes in the save area.
    fn saved_bytes(self) -> u64 {
        if self.is_float_class() { FLOAT_SLOT_BYTES } else { self.size.next_multiple_of(GENERAL_SLOT_BYTES) }
    }
}

/// Where an argument is if it came in registers, and whether it did.
struct Saved {
    is_there: Node,
    address: Node,
}

/// Takes arguments from one list.
struct Reader<'a, 'g> {
    e: &'a mut Emitter<'g>,
    declarations: &'a Declarations,
    chain: Chain,
    list: Node,
}

impl Reader<'_, '_> {
    /// Takes an aggregate as its scalars, one after another, which is how LLVM passes it.
    fn take_each_scalar(&mut self, whole: Type) -> Node {
        let types = self.declarations.types();
        // The aggregates that have been begun, innermost last, each with the elements that it has so far.
        let mut open: Vec<(Type, Vec<Node>)> = Vec::new();
        let mut next = Some(whole);
        loop {
            let value = match next {
                Some(ty) if matches!(types.mode(ty), Some(Mode::Aggregate(_))) => {
                    open.push((ty, Vec::new()));
                    next = types.element(ty, 0).map(|(element, _)| element);
                    continue;
                }
                Some(ty) => self.take(ty),
                None => {
                    let (ty, elements) = open.pop().expect("only an aggregate runs out of elements");
                    self.e.exact(Op::Compose, Mode::Aggregate(ty), &elements)
                }
            };
            let Some((outer, elements)) = open.last_mut() else { return value };
            elements.push(value);
            next = types.element(*outer, elements.len() as _).map(|(element, _)| element);
        }
    }

    /// Takes an argument that lies in one piece.
    fn take(&mut self, ty: Type) -> Node {
        let declarations = self.declarations;
        let layout = layout(declarations, ty);
        let word_align = self.e.word.access(Mode::Ptr).align;
        let argument = Argument {
            mode: declarations.types().mode(ty).expect("a type with a layout has a mode"),
            size: layout.size,
            align: layout.align.min(declarations.data_layout().max_align).max(word_align),
        };
        let (saved, stack) = match declarations.target().description().va_list {
            VaList::SystemV => (self.saved_system_v(argument), system_v::STACK),
            VaList::Aapcs64 => (self.saved_aapcs64(argument), aapcs64::STACK),
            _ => (None, NEXT),
        };
        let before = self.load(stack);
        let mut address = self.aligned(before, argument.align);
        let mut after = self.e.offset_by(address, argument.size.next_multiple_of(self.e.word.bytes()));
        let mut align = argument.align;
        if let Some(saved) = saved {
            address = self.e.mux(saved.is_there, saved.address, address);
            after = self.e.mux(saved.is_there, before, after);
            align = word_align;
        }
        self.store(stack, after);
        self.chain.load(self.e, Access::new(argument.mode, align), address, 0, argument.mode)
    }

    /// An argument that does not fit in the registers that are left leaves them to later ones.
    fn saved_system_v(&mut self, argument: Argument) -> Option<Saved> {
        if argument.mode == Mode::F80 || argument.size > MAX_REGISTER_BYTES {
            return None;
        }
        let registers = &self.declarations.target().description().arguments;
        let general_end = u64::from(registers.general) * GENERAL_SLOT_BYTES;
        let (field, end) = match argument.is_float_class() {
            true => (system_v::FLOAT_CURSOR, general_end + u64::from(registers.float) * FLOAT_SLOT_BYTES),
            false => (system_v::GENERAL_CURSOR, general_end),
        };
        let cursor = self.load(field);
        let advanced = self.e.immediate(Op::Add, cursor, argument.saved_bytes() as i64);
        let is_there = self.e.test(Relation::ULE, advanced, end as i64);
        let next = self.e.mux(is_there, advanced, cursor);
        self.store(field, next);
        Some(Saved { is_there, address: self.in_save_area(system_v::SAVE_AREA, cursor) })
    }

    /// An argument that does not fit in the registers that are left uses them up.
    fn saved_aapcs64(&mut self, argument: Argument) -> Option<Saved> {
        if argument.size > MAX_REGISTER_BYTES {
            return None;
        }
        let (field, top) = match argument.is_float_class() {
            true => (aapcs64::FLOAT_CURSOR, aapcs64::FLOAT_TOP),
            false => (aapcs64::GENERAL_CURSOR, aapcs64::GENERAL_TOP),
        };
        let cursor = self.load(field);
        let mut start = cursor;
        if !argument.is_float_class() && argument.align.bytes() > GENERAL_SLOT_BYTES {
            // A pair of registers begins at an even one.
            let padding = self.padding(cursor, argument.align);
            start = self.e.add(cursor, padding);
        }
        let advanced = self.e.immediate(Op::Add, start, argument.saved_bytes() as i64);
        let is_there = self.e.test(Relation::SLE, advanced, 0);
        let was_used_up = self.e.test(Relation::SGE, cursor, 0);
        let next = self.e.mux(was_used_up, cursor, advanced);
        self.store(field, next);
        Some(Saved { is_there, address: self.in_save_area(top, start) })
    }

    fn in_save_area(&mut self, base: Field, cursor: Node) -> Node {
        let base = self.load(base);
        let offset = self.e.resize(cursor, self.e.word.mode(), Sign::Signed);
        self.e.offset(base, offset)
    }

    /// An address, which is aligned to a word, rounded up to this alignment.
    fn aligned(&mut self, address: Node, align: Align) -> Node {
        if align.bytes() <= self.e.word.bytes() {
            return address;
        }
        let number = self.e.reinterpret(address, self.e.word.mode());
        let padding = self.padding(number, align);
        self.e.offset(address, padding)
    }

    /// The distance from a number up to the next multiple of an alignment.
    fn padding(&mut self, number: Node, align: Align) -> Node {
        let negated = self.e.unary(Op::Neg, number);
        self.e.immediate(Op::And, negated, align.bytes() as i64 - 1)
    }

    fn load(&mut self, field: Field) -> Node {
        let access = self.e.word.access(field.mode);
        self.chain.load(self.e, access, self.list, field.offset, field.mode)
    }

    fn store(&mut self, field: Field, value: Node) {
        let access = self.e.word.access(field.mode);
        self.chain.store(self.e, access, self.list, field.offset, value);
    }
}
