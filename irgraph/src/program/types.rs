//! Types. Unnamed ones are interned by structure; each named one is distinct.

use std::sync::Mutex;

use super::interner::Interner;
use super::rewrite::Rewrite;
use crate::{Class, DataLayout, Layout, Mode, Name, Signature};

/// A handle to a type of one program. Equal handles are the same type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(super) u32);

impl Type {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The structure of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// An integer of so many bits.
    Int(u16),
    /// An IEEE 754 half.
    F16,
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// The x87's extended float.
    F80,
    /// An IEEE 754 quad.
    F128,
    /// An address, with what it points to if the front end cares to say.
    Pointer(Option<Type>),
    /// So many elements.
    Array(Type, u64),
    /// So many integers, floats or addresses, without padding between them.
    Vector(Type, u16),
    /// Fields in order, each aligned.
    Struct(Vec<Type>),
    /// Fields in order, without padding.
    PackedStruct(Vec<Type>),
    /// Members that share their bytes.
    Union(Vec<Type>),
    /// A class or an interface. It is always named.
    Class(Class),
    /// A function.
    Function(Signature),
    /// A named type whose structure is not known yet.
    Opaque,
}

impl TypeKind {
    /// The types that lie within a value of this one.
    pub fn parts(&self) -> &[Type] {
        match self {
            Self::Array(element, _) | Self::Vector(element, _) => std::slice::from_ref(element),
            Self::Struct(fields) | Self::PackedStruct(fields) | Self::Union(fields) => fields,
            Self::Class(class) => class.parts(),
            _ => &[],
        }
    }
}

/// Values are lowered part by part, so they must be far smaller than objects in memory.
const MAX_VALUE_BYTES: u64 = 1 << 20;
/// Empty structs have no bytes, so the size does not bound the number of parts.
const MAX_VALUE_PARTS: u64 = 1 << 22;
/// Lowering visits a part once for each level around it.
const MAX_VALUE_DEPTH: u32 = 256;

/// Why a type cannot be made, or cannot have values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// An integer has no bits or too many.
    #[error("an integer has 1 to {} bits", Mode::MAX_BITS)]
    IntegerWidth,
    /// A vector has no lanes, or lanes that are not scalars.
    #[error("a vector has one or more integers, floats or pointers as lanes")]
    VectorLanes,
    /// The size is more than [`DataLayout::max_object_size`].
    #[error("the type is too large: an object has at most {0} bytes")]
    TooLarge(u64),
    /// The type may lie in memory, but is too much for one value.
    #[error(
        "a value has at most {MAX_VALUE_BYTES} bytes and {MAX_VALUE_PARTS} parts, nested {MAX_VALUE_DEPTH} deep"
    )]
    ValueTooLarge,
    /// A value of the type would lie within itself.
    #[error("the type contains itself")]
    ContainsItself,
    /// The type to be defined is not opaque, or an opaque type has no name.
    #[error("only a named type can be opaque, and only an opaque type can be defined or refined")]
    NotOpaque,
    /// A class has no name.
    #[error("only a named type can be a class or an interface")]
    UnnamedClass,
    /// A supertype is of the wrong kind, or has not been defined.
    #[error(
        "a superclass must be a class, and each further supertype an interface, defined before its subtypes"
    )]
    Supertype,
}

#[derive(Clone, Debug)]
pub(super) struct Facts {
    pub name: Option<Name>,
    pub layout: Option<Layout>,
}

/// The types of a program. Threads can add unnamed ones through a shared reference.
///
/// ```
/// use firth_irgraph::{Program, TypeKind};
///
/// let mut program = Program::default();
/// let types = program.types_mut();
/// let entry = types.declare("entry");
/// types.define(entry, TypeKind::Struct(vec![types.int(8), types.pointer()]))?;
/// assert_eq!(types.layout(entry).map(|layout| layout.size), Some(8));
/// assert_eq!(types.element(entry, 1), Some((types.pointer(), 4)));
/// # Ok::<(), firth_irgraph::TypeError>(())
/// ```
#[derive(Debug, Default)]
pub struct Types {
    data_layout: DataLayout,
    pub(super) table: Interner<TypeKind, Facts>,
    pub(super) named: Vec<Type>,
    /// What each type had become when types were last merged. Later types are not listed.
    pub(super) survivors: Vec<Type>,
    /// Unnamed types, one or more on each cycle of such types.
    pub(crate) anchors: Vec<Type>,
    /// The types that have no layout yet because an opaque one lies within them.
    waiting: Mutex<Vec<Type>>,
}

const POISONED: &str = "pushing a type does not panic";

impl Clone for Types {
    fn clone(&self) -> Self {
        let waiting = Mutex::new(self.waiting.lock().expect(POISONED).clone());
        Self {
            data_layout: self.data_layout,
            table: self.table.clone(),
            named: self.named.clone(),
            survivors: self.survivors.clone(),
            anchors: self.anchors.clone(),
            waiting,
        }
    }
}

impl Types {
    pub(super) fn new(data_layout: DataLayout) -> Self {
        Self { data_layout, ..Self::default() }
    }

    /// How the target lays out data.
    pub fn data_layout(&self) -> DataLayout {
        self.data_layout
    }

    /// Whether every type so far would have the size and alignment that it has if data were laid out in this way.
    pub(crate) fn agrees_with(&self, other: DataLayout) -> bool {
        let mut modes = self.table.iter().filter_map(|(kind, _)| self.flat_mode(kind));
        self.data_layout.pointer_bits == other.pointer_bits
            && modes.all(|mode| self.data_layout.of(mode) == other.of(mode))
    }

    /// Lays out later types in this way, if that changes none of the earlier ones.
    pub(crate) fn adopt_layout(&mut self, other: DataLayout) {
        if self.agrees_with(other) {
            self.data_layout = other;
        }
    }

    /// The handle that stands for this type now. It differs only after [`Program::refine`](crate::Program::refine)
    /// has made the type another.
    #[inline]
    pub fn resolve(&self, ty: Type) -> Type {
        self.survivors.get(ty.index()).copied().unwrap_or(ty)
    }

    #[inline]
    fn entry(&self, ty: Type) -> &(TypeKind, Facts) {
        self.table.get(self.resolve(ty).0)
    }

    /// The unnamed type with this structure.
    pub fn intern(&self, mut kind: TypeKind) -> Result<Type, TypeError> {
        kind.rewrite(&mut |part| self.resolve(part));
        let mut is_waiting = false;
        let ty = Type(self.table.intern(kind, |kind| {
            let layout = self.lay_out(kind)?;
            is_waiting = layout.is_none() && !kind.parts().is_empty();
            match kind {
                TypeKind::Opaque => Err(TypeError::NotOpaque),
                TypeKind::Class(_) => Err(TypeError::UnnamedClass),
                _ => Ok(Facts { name: None, layout }),
            }
        })?);
        if is_waiting {
            self.waiting.lock().expect(POISONED).push(ty);
        }
        Ok(ty)
    }

    /// The integer type of this width. Panics unless that is 1 to 1,024.
    pub fn int(&self, bits: u16) -> Type {
        self.intern(TypeKind::Int(bits)).expect("an integer has 1 to 1,024 bits")
    }

    /// The type of an address of anything.
    pub fn pointer(&self) -> Type {
        self.intern(TypeKind::Pointer(None)).expect("a pointer is always valid")
    }

    /// The function type with this signature.
    pub fn function(&self, signature: Signature) -> Type {
        self.intern(TypeKind::Function(signature)).expect("a function type is always valid")
    }

    /// The type of the values of a data mode. Panics for any other mode, and for an invalid width or length.
    pub fn of_mode(&self, mode: Mode) -> Type {
        let kind = match mode {
            Mode::Int(bits) => TypeKind::Int(bits),
            Mode::F16 => TypeKind::F16,
            Mode::F32 => TypeKind::F32,
            Mode::F64 => TypeKind::F64,
            Mode::F80 => TypeKind::F80,
            Mode::F128 => TypeKind::F128,
            Mode::Ptr => TypeKind::Pointer(None),
            Mode::Vector(vector) => TypeKind::Vector(self.of_mode(vector.lane()), vector.lanes()),
            Mode::Aggregate(ty) => return self.resolve(ty),
            other => panic!("{other} is not a data mode"),
        };
        self.intern(kind).expect("a data mode has a type")
    }

    /// A new opaque type, distinct from every other even if it has the same name.
    pub fn declare(&mut self, name: impl Into<Name>) -> Type {
        let ty =
            Type(self.table.add_distinct(TypeKind::Opaque, Facts { name: Some(name.into()), layout: None }));
        self.named.push(ty);
        ty
    }

    /// Gives an opaque type its structure. It keeps its name and stays distinct.
    ///
    /// Defining the types that lie within another before it takes the least time.
    pub fn define(&mut self, ty: Type, mut kind: TypeKind) -> Result<(), TypeError> {
        let ty = self.resolve(ty);
        kind.rewrite(&mut |part| self.resolve(part));
        if *self.kind(ty) != TypeKind::Opaque {
            return Err(TypeError::NotOpaque);
        }
        if let TypeKind::Class(class) = &kind {
            class.check_supertypes(self)?;
        }
        if self.lies_within(ty, kind.parts()) {
            return Err(TypeError::ContainsItself);
        }
        self.lay_out(&kind)?;
        self.table.get_mut(ty.0).0 = kind;
        self.waiting.get_mut().expect(POISONED).push(ty);
        self.lay_out_waiting()
    }

    /// Says what a named pointer points to, which changes no layout.
    pub(crate) fn set_pointee(&mut self, pointer: Type, pointee: Type) {
        self.table.get_mut(pointer.0).0 = TypeKind::Pointer(Some(pointee));
    }

    fn lies_within(&self, opaque: Type, parts: &[Type]) -> bool {
        let (mut pending, mut seen) = (parts.to_vec(), rustc_hash::FxHashSet::default());
        while let Some(part) = pending.pop() {
            if self.layout(part).is_none() && seen.insert(part) {
                pending.extend(self.kind(part).parts());
            }
        }
        seen.contains(&opaque)
    }

    fn lay_out_waiting(&mut self) -> Result<(), TypeError> {
        loop {
            let waiting = std::mem::take(self.waiting.get_mut().expect(POISONED));
            let mut progress = false;
            for ty in waiting {
                progress |= self.settle_layout(ty)?;
            }
            if !progress {
                return Ok(());
            }
        }
    }

    /// Gives the type its layout, or else has it wait for those of its parts. Returns whether it got one.
    pub(super) fn settle_layout(&mut self, ty: Type) -> Result<bool, TypeError> {
        let layout = self.lay_out(self.kind(ty))?;
        let has_layout = layout.is_some();
        if !has_layout && !self.kind(ty).parts().is_empty() {
            self.waiting.get_mut().expect(POISONED).push(ty);
        }
        self.table.get_mut(ty.0).1.layout = layout;
        Ok(has_layout)
    }

    fn lay_out(&self, kind: &TypeKind) -> Result<Option<Layout>, TypeError> {
        let parts: Option<Vec<&Layout>> = kind.parts().iter().map(|&part| self.layout(part)).collect();
        let layout = match *kind {
            TypeKind::Int(bits) if bits == 0 || bits > Mode::MAX_BITS => return Err(TypeError::IntegerWidth),
            TypeKind::Vector(lane, lanes) if lanes == 0 || !self.mode(lane).is_some_and(Mode::is_scalar) => {
                return Err(TypeError::VectorLanes);
            }
            TypeKind::Array(_, length) => parts.map(|parts| Layout::array(parts[0], length)),
            TypeKind::Struct(_) | TypeKind::Class(_) => parts.map(|parts| Layout::sequence(&parts, false)),
            TypeKind::PackedStruct(_) => parts.map(|parts| Layout::sequence(&parts, true)),
            TypeKind::Union(_) => parts.map(|parts| Layout::overlay(&parts)),
            _ => self.flat_mode(kind).and_then(|mode| self.data_layout.of(mode)),
        };
        let limit = self.data_layout.max_object_size();
        if layout.as_ref().is_some_and(|layout| layout.size > limit) {
            Err(TypeError::TooLarge(limit))
        } else {
            Ok(layout)
        }
    }

    /// The named types, in the order of their declaration.
    pub fn named(&self) -> &[Type] {
        &self.named
    }

    /// The type's structure.
    #[inline]
    pub fn kind(&self, ty: Type) -> &TypeKind {
        &self.entry(ty).0
    }

    /// The name of a named type.
    pub fn name(&self, ty: Type) -> Option<&Name> {
        self.entry(ty).1.name.as_ref()
    }

    /// The type's size, alignment and offsets, unless it is a function or has an opaque type within it.
    #[inline]
    pub fn layout(&self, ty: Type) -> Option<&Layout> {
        self.entry(ty).1.layout.as_ref()
    }

    /// The signature of a function type.
    pub fn signature(&self, ty: Type) -> Option<&Signature> {
        match self.kind(ty) {
            TypeKind::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// The mode of the type's values, if it has a layout.
    #[inline]
    pub fn mode(&self, ty: Type) -> Option<Mode> {
        self.flat_mode(self.kind(ty)).or_else(|| self.layout(ty).map(|_| Mode::Aggregate(self.resolve(ty))))
    }

    /// Checks that values of a vector or aggregate mode are within the limits. Any other mode passes.
    #[inline]
    pub fn check_value_size(&self, mode: Mode) -> Result<(), TypeError> {
        let is_too_large = |layout: &Layout| {
            layout.size > MAX_VALUE_BYTES || layout.parts > MAX_VALUE_PARTS || layout.depth > MAX_VALUE_DEPTH
        };
        let is_refused = match mode {
            Mode::Vector(_) => self.data_layout.of(mode).as_ref().is_some_and(is_too_large),
            Mode::Aggregate(ty) => self.layout(ty).is_some_and(is_too_large),
            _ => false,
        };
        if is_refused { Err(TypeError::ValueTooLarge) } else { Ok(()) }
    }

    fn flat_mode(&self, kind: &TypeKind) -> Option<Mode> {
        match *kind {
            TypeKind::Int(bits) => Some(Mode::Int(bits)),
            TypeKind::F16 => Some(Mode::F16),
            TypeKind::F32 => Some(Mode::F32),
            TypeKind::F64 => Some(Mode::F64),
            TypeKind::F80 => Some(Mode::F80),
            TypeKind::F128 => Some(Mode::F128),
            TypeKind::Pointer(_) => Some(Mode::Ptr),
            TypeKind::Vector(lane, lanes) => Some(Mode::vector(self.mode(lane)?, lanes)),
            _ => None,
        }
    }

    /// The number of elements, lanes, fields or members; 0 for any other type.
    pub fn element_count(&self, ty: Type) -> u64 {
        match *self.kind(ty) {
            TypeKind::Array(_, length) => length,
            TypeKind::Vector(_, lanes) => lanes.into(),
            ref kind => kind.parts().len() as u64,
        }
    }

    /// The type and byte offset of an element, lane, field or member. For lanes that are not a whole number
    /// of bytes wide, the offset is that of the byte in which the lane begins.
    pub fn element(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        match *self.kind(ty) {
            _ if index >= self.element_count(ty) => None,
            TypeKind::Array(element, _) => Some((element, index * self.layout(element)?.size)),
            TypeKind::Vector(lane, _) => Some((lane, index * self.data_layout.bits(self.mode(lane)?)? / 8)),
            ref kind => Some((kind.parts()[index as usize], self.layout(ty)?.offsets[index as usize])),
        }
    }
}
