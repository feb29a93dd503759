//! Reading the initialisers of read-only globals.
//!
//! A read goes down to the one part that holds its first byte, so its cost does not depend on the global's size.
//! Padding and unspecified parts read as zeros, which is how they are emitted.

use firth_analysis::Footprint;
use firth_irgraph::{Constant, ConstantKind, Declarations, Graph, Mode, Node, Op, Scalar, Symbol, TypeKind};
use smallvec::SmallVec;

/// The longest string that is measured.
const MAX_STRING: u64 = 4096;

/// The bytes of a read-only global from some offset on.
#[derive(Clone, Copy)]
pub(crate) struct ConstantMemory<'a> {
    declarations: &'a Declarations,
    initialiser: Constant,
    offset: u64,
}

/// A byte's place within the innermost constant that holds it.
struct Position {
    part: Constant,
    /// For padding, this lies beyond the end of the part before it.
    offset: u64,
}

impl<'a> ConstantMemory<'a> {
    /// What an address points to, if that is known for good.
    pub(crate) fn at(declarations: &'a Declarations, graph: &Graph, address: Node) -> Option<Self> {
        let bytes = Footprint::new(graph, address, None);
        let root = bytes.root?;
        let &Op::SymConst(Symbol::Address(entity)) = graph.op(root) else { return None };
        let data = declarations.entity(entity);
        let global = data.as_global()?;
        if !global.read_only || global.externally_initialised || data.is_replaceable() {
            return None;
        }
        let initialiser = global.initialiser?;
        let offset = if bytes.base == root {
            u64::try_from(bytes.offset).ok()?
        } else if declarations.constants().is_zero(initialiser) {
            // The offset is not a constant, but every place in the global is as good as its start.
            0
        } else {
            return None;
        };
        Some(Self { declarations, initialiser, offset })
    }

    /// The constant that a load of this mode gives: a number, or an address in a function or global.
    pub(crate) fn load(self, mode: Mode) -> Option<Constant> {
        if !mode.is_scalar() {
            return None;
        }
        let Position { part, offset } = self.position_of(0)?;
        if mode == Mode::Ptr && offset == 0 && self.declarations.constants().as_address(part).is_some() {
            return Some(part);
        }
        let size = self.declarations.data_layout().bits(mode)?.div_ceil(8);
        let bytes: SmallVec<[u8; 8]> = (0..size).map(|index| self.byte(index)).collect::<Option<_>>()?;
        Some(self.declarations.const_scalar(Scalar::from_le_bytes(mode, &bytes)))
    }

    /// The number of bytes before the first zero.
    pub(crate) fn string_length(self) -> Option<u64> {
        for length in 0..MAX_STRING {
            if self.byte(length)? == 0 {
                return Some(length);
            }
        }
        None
    }

    fn size_of(self, constant: Constant) -> Option<u64> {
        let ty = self.declarations.constants().ty(constant);
        Some(self.declarations.types().layout(ty)?.size)
    }

    /// The byte so far from the address. Those of an address are not known before linking.
    fn byte(self, index: u64) -> Option<u8> {
        let Position { part, offset } = self.position_of(index)?;
        let is_padding = offset >= self.size_of(part)?;
        match self.declarations.constants().kind(part) {
            _ if is_padding => Some(0),
            ConstantKind::Zero | ConstantKind::Undef => Some(0),
            ConstantKind::Bytes(bytes) => bytes.get(offset as usize).copied(),
            ConstantKind::Scalar(value) => value.to_le_bytes(offset as usize + 1).pop(),
            _ => None,
        }
    }

    /// Where the byte so far from the address lies, if it is within the global.
    fn position_of(self, index: u64) -> Option<Position> {
        let types = self.declarations.types();
        let constants = self.declarations.constants();
        let mut part = self.initialiser;
        let mut offset = self.offset + index;
        if offset >= self.size_of(part)? {
            return None;
        }
        while offset < self.size_of(part)? {
            let ty = constants.ty(part);
            match (constants.kind(part), types.kind(ty)) {
                (&ConstantKind::Member(_, member), _) => part = member,
                (ConstantKind::Elements(elements), &TypeKind::Array(element, _)) => {
                    let stride = types.layout(element)?.size;
                    part = *elements.get((offset / stride) as usize)?;
                    offset %= stride;
                }
                (ConstantKind::Elements(fields), TypeKind::Struct(_) | TypeKind::PackedStruct(_)) => {
                    let starts = &types.layout(ty)?.offsets;
                    let field = starts.partition_point(|&start| start <= offset).checked_sub(1)?;
                    part = *fields.get(field)?;
                    offset -= starts[field];
                }
                _ => break,
            }
        }
        Some(Position { part, offset })
    }
}
