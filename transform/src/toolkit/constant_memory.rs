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

impl<'a> ConstantMemory<'a> {
    /// What an address points to, if that is known for good.
    pub(crate) fn at(declarations: &'a Declarations, graph: &Graph, address: Node) -> Option<Self> {
        let bytes = Footprint::new(graph, address, None);
        let root = bytes.root?;
        let &Op::SymConst(Symbol::Address(entity)) = graph.op(root) else { return None };
        let data = declarations.entity(entity);
        let global = data
            .as_global()
            .filter(|global| global.read_only && !global.externally_initialised && !data.is_replaceable())?;
        let initialiser = global.initialiser?;
        let offset = match bytes.base == root {
            true => u64::try_from(bytes.offset).ok()?,
            // Every place in it is as good as its start.
            false => declarations.constants().is_zero(initialiser).then_some(0)?,
        };
        Some(Self { declarations, initialiser, offset })
    }

    /// The constant that a load of this mode gives: a number, or an address in a function or global.
    pub(crate) fn load(self, mode: Mode) -> Option<Constant> {
        let size = self.declarations.data_layout().bits(mode).filter(|_| mode.is_scalar())?.div_ceil(8);
        if let (Mode::Ptr, (part, 0)) = (mode, self.part(0)?)
            && self.declarations.constants().as_address(part).is_some()
        {
            return Some(part);
        }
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

    fn size(self, constant: Constant) -> Option<u64> {
        Some(self.declarations.types().layout(self.declarations.constants().ty(constant))?.size)
    }

    fn byte(self, index: u64) -> Option<u8> {
        let (part, offset) = self.part(index)?;
        match self.declarations.constants().kind(part) {
            _ if offset >= self.size(part)? => Some(0),
            ConstantKind::Zero | ConstantKind::Undef => Some(0),
            ConstantKind::Bytes(bytes) => bytes.get(offset as usize).copied(),
            ConstantKind::Scalar(value) => value.to_le_bytes(offset as usize + 1).pop(),
            _ => None,
        }
    }

    /// The innermost part that holds a byte, and the offset within it. For padding, that lies beyond the part's end.
    fn part(self, index: u64) -> Option<(Constant, u64)> {
        let (types, constants) = (self.declarations.types(), self.declarations.constants());
        let (mut part, mut offset) = (self.initialiser, self.offset + index);
        (offset < self.size(part)?).then_some(())?;
        while offset < self.size(part)? {
            let ty = constants.ty(part);
            let (inner, start) = match (constants.kind(part), types.kind(ty)) {
                (&ConstantKind::Member(_, member), _) => (member, 0),
                (ConstantKind::Elements(elements), &TypeKind::Array(element, _)) => {
                    let stride = types.layout(element)?.size;
                    (*elements.get((offset / stride) as usize)?, offset - offset % stride)
                }
                (ConstantKind::Elements(fields), TypeKind::Struct(_) | TypeKind::PackedStruct(_)) => {
                    let starts = &types.layout(ty)?.offsets;
                    let position = starts.partition_point(|&start| start <= offset).checked_sub(1)?;
                    (*fields.get(position)?, starts[position])
                }
                _ => break,
            };
            (part, offset) = (inner, offset - start);
        }
        Some((part, offset))
    }
}
