//! Terms, each stored once. Two equal handles are the same formula, which is how most values are found to be equal.

use std::sync::Arc;

use firth_irgraph::{Mode, Relation, Sign};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The widest value that a term can have.
pub(crate) const MAX_BITS: u16 = 128;

/// A handle to a term. A term's operands are older than it is, and so have lower handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32);

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a term stands for. A truth value is one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    Bits(u16),
    /// To the solver, bits like any others. A sum that has one keeps its object.
    Pointer,
    /// A function from addresses to *cells*. A cell is a byte with the [`Tag`] of its last store above it.
    Memory,
}

/// The number of an alias tag, counted from 1. Untagged accesses have 0.
pub(crate) type Tag = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    And,
    Or,
    Xor,
    Mul,
    Div(Sign),
    Rem(Sign),
    Shl,
    LShr,
    AShr,
    Equal,
    Less(Sign),
    /// The first operand is the upper part.
    Concat,
}

/// An operation on the bits of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOperation {
    Add,
    Sub,
    Mul,
    Div,
    Compare(Relation),
    /// From a float of this mode.
    Convert(Mode),
    FromInteger(Sign),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Constant(u128),
    /// Any value of its sort.
    Variable(u32),
    /// A constant plus a multiple of each operand.
    Sum {
        factors: Box<[u128]>,
        constant: u128,
    },
    Binary(Binary),
    Not,
    /// As many bits as the term has, from this one upwards.
    Extract(u16),
    SignExtend,
    /// The same bits, as an address or as an integer.
    Cast,
    /// If, then, else.
    Ite,
    /// A function of which only the name is known.
    Apply(Arc<str>),
    /// The mode is that of the result; for a comparison, that of the operands.
    Float(FloatOperation, Mode),
    /// `[memory, address]`: as many bytes as the term has.
    Load,
    /// `[memory, address]`: one byte with its tag.
    Cell,
    /// `[memory, address, value]`.
    Store(Tag),
    /// `[memory, destination, source memory, source, size]`.
    Copy,
    /// `[memory, destination, byte, size]`.
    Fill,
    /// `[address]`: a memory that has these bytes there.
    Table(Arc<[u8]>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TermData {
    kind: Kind,
    sort: Sort,
    operands: SmallVec<[Term; 4]>,
}

pub(crate) struct Terms {
    pointer_bits: u16,
    all: Vec<TermData>,
    handles: FxHashMap<TermData, Term>,
}

/// The number with this many of its lowest bits set.
pub(super) fn mask(bits: u16) -> u128 {
    u128::MAX >> (MAX_BITS - bits)
}

/// The lowest bits of a number, read with a sign.
pub(super) fn signed(value: u128, bits: u16) -> i128 {
    let unused = MAX_BITS - bits;
    (value << unused) as i128 >> unused
}

impl Terms {
    /// The bits in a cell of memory.
    pub const CELL_BITS: u16 = 8 + Tag::BITS as u16;

    pub fn new(pointer_bits: u16) -> Self {
        Self { pointer_bits, all: Vec::new(), handles: FxHashMap::default() }
    }

    /// Exactly this term, with no simplification.
    pub fn make(&mut self, kind: Kind, sort: Sort, operands: &[Term]) -> Term {
        let data = TermData { kind, sort, operands: operands.into() };
        *self.handles.entry(data).or_insert_with_key(|data| {
            self.all.push(data.clone());
            Term(self.all.len() as u32 - 1)
        })
    }

    pub fn variable(&mut self, sort: Sort) -> Term {
        self.make(Kind::Variable(self.all.len() as u32), sort, &[])
    }

    pub fn constant(&mut self, sort: Sort, value: u128) -> Term {
        self.make(Kind::Constant(value & mask(self.bits_of(sort))), sort, &[])
    }

    /// A constant of the same sort as another term.
    pub fn constant_like(&mut self, model: Term, value: u128) -> Term {
        self.constant(self.sort(model), value)
    }

    /// An integer that is as wide as an address.
    pub fn index(&mut self, value: u128) -> Term {
        self.constant(Sort::Bits(self.pointer_bits), value)
    }

    pub fn truth(&mut self, value: bool) -> Term {
        self.constant(Sort::Bits(1), value.into())
    }

    pub fn apply(&mut self, name: &str, sort: Sort, operands: &[Term]) -> Term {
        self.make(Kind::Apply(name.into()), sort, operands)
    }

    pub fn kind(&self, term: Term) -> &Kind {
        &self.all[term.index()].kind
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.all[term.index()].sort
    }

    pub fn operands(&self, term: Term) -> &[Term] {
        &self.all[term.index()].operands
    }

    pub fn pointer_bits(&self) -> u16 {
        self.pointer_bits
    }

    /// The width of a value. That of a memory is the width of its cells.
    pub fn bits_of(&self, sort: Sort) -> u16 {
        match sort {
            Sort::Bits(bits) => bits,
            Sort::Pointer => self.pointer_bits,
            Sort::Memory => Self::CELL_BITS,
        }
    }

    pub fn bits(&self, term: Term) -> u16 {
        self.bits_of(self.sort(term))
    }

    pub fn as_constant(&self, term: Term) -> Option<u128> {
        match *self.kind(term) {
            Kind::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_true(&self, term: Term) -> bool {
        self.as_constant(term) == Some(1)
    }

    pub fn is_false(&self, term: Term) -> bool {
        self.as_constant(term) == Some(0)
    }

    /// The operands, if the term is of this binary operation.
    pub fn as_binary(&self, term: Term, operation: Binary) -> Option<[Term; 2]> {
        match (self.kind(term), self.operands(term)) {
            (&Kind::Binary(found), &[left, right]) if found == operation => Some([left, right]),
            _ => None,
        }
    }

    /// The terms that a nest of `Ite`s chooses among. Any other term is its own only choice.
    pub fn choices(&self, root: Term) -> Vec<Term> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![root], rustc_hash::FxHashSet::default());
        while let Some(term) = pending.pop() {
            match (self.kind(term), self.operands(term)) {
                _ if !seen.insert(term) => {}
                (Kind::Ite, &[_, if_true, if_false]) => pending.extend([if_true, if_false]),
                _ => found.push(term),
            }
        }
        found
    }
}
