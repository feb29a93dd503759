//! Types and modes in LLVM's spelling.

use firth_irgraph::{DataLayout, Mode, Type, TypeKind, Types};
use rustc_hash::{FxHashMap, FxHashSet};

use super::text::Scope;

pub(super) struct TypeNames<'p> {
    types: &'p Types,
    /// How LLVM will lay data out, whatever the text says. An older program may do it otherwise.
    llvm_layout: DataLayout,
    /// The name of each named struct, union and class, with its `%`.
    names: FxHashMap<Type, String>,
}

/// A part of a type that has yet to be written.
enum Piece {
    Type(Type),
    Text(&'static str),
}

/// The spelling of an integer, float, address or vector.
pub(super) fn flat_type(mode: Mode) -> String {
    match mode {
        Mode::F16 => "half".into(),
        Mode::F32 => "float".into(),
        Mode::F64 => "double".into(),
        Mode::F80 => "x86_fp80".into(),
        Mode::F128 => "fp128".into(),
        Mode::Vector(vector) => format!("<{} x {}>", vector.lanes(), flat_type(vector.lane())),
        _ => mode.to_string(),
    }
}

/// How the name of an overloaded intrinsic spells such a mode, as in `llvm.ctpop.v4i32`.
pub(super) fn overload_suffix(mode: Mode) -> String {
    match mode {
        Mode::Ptr => "p0".into(),
        Mode::Vector(vector) => format!("v{}{}", vector.lanes(), overload_suffix(vector.lane())),
        _ => mode.to_string(),
    }
}

pub(super) fn byte_array(length: u64) -> String {
    format!("[{length} x i8]")
}

impl<'p> TypeNames<'p> {
    pub(super) fn new(types: &'p Types, llvm_layout: DataLayout) -> Self {
        let (mut names, mut scope) = (FxHashMap::default(), Scope::default());
        for &ty in types.named() {
            let is_record = matches!(
                types.kind(ty),
                TypeKind::Struct(_) | TypeKind::PackedStruct(_) | TypeKind::Union(_) | TypeKind::Class(_)
            );
            if let Some(name) = types.name(ty).filter(|_| is_record && types.layout(ty).is_some()) {
                names
                    .entry(types.resolve(ty))
                    .or_insert_with(|| format!("%{}", scope.fresh(name.as_bytes())));
            }
        }
        Self { types, llvm_layout, names }
    }

    /// The line that defines each named type.
    pub(super) fn definitions(&self) -> Vec<String> {
        let mut defined = FxHashSet::default();
        let named =
            self.types.named().iter().map(|&ty| self.types.resolve(ty)).filter(|&ty| defined.insert(ty));
        named
            .filter_map(|ty| Some(format!("{} = type {}", self.names.get(&ty)?, self.structure(ty))))
            .collect()
    }

    pub(super) fn of_mode(&self, mode: Mode) -> String {
        match mode {
            Mode::Aggregate(ty) => self.of(ty),
            _ => flat_type(mode),
        }
    }

    /// A type that has a layout.
    pub(super) fn of(&self, ty: Type) -> String {
        self.names.get(&self.types.resolve(ty)).cloned().unwrap_or_else(|| self.structure(ty))
    }

    /// A type for an object in memory, of which only the size matters. That of an unsized one is 0.
    pub(super) fn of_object(&self, ty: Type) -> String {
        match self.types.layout(ty) {
            Some(_) if self.has_same_layout(ty) => self.of(ty),
            layout => byte_array(layout.map_or(0, |layout| layout.size)),
        }
    }

    /// Whether LLVM puts each part of the type where the program does.
    pub(super) fn has_same_layout(&self, ty: Type) -> bool {
        let own_layout = self.types.data_layout();
        if own_layout == self.llvm_layout {
            return true;
        }
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(part) = pending.pop() {
            let mode = self.types.mode(part).expect("the parts of a type with a layout have one");
            if own_layout.of(mode) != self.llvm_layout.of(mode) {
                return false;
            }
            pending.extend(self.types.kind(part).parts().iter().filter(|&&inner| seen.insert(inner)));
        }
        true
    }

    /// The type spelled out, even if it has a name. Types nest to any depth, so this keeps a stack of its own.
    fn structure(&self, root: Type) -> String {
        let (mut text, mut pending) = (String::new(), Vec::new());
        self.open(root, &mut text, &mut pending);
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Text(piece) => text.push_str(piece),
                Piece::Type(ty) => match self.names.get(&self.types.resolve(ty)) {
                    Some(name) => text.push_str(name),
                    None => self.open(ty, &mut text, &mut pending),
                },
            }
        }
        text
    }

    /// Writes the beginning of a type, and leaves the rest in `pending` with the next piece on top.
    fn open(&self, ty: Type, text: &mut String, pending: &mut Vec<Piece>) {
        let kind = self.types.kind(ty);
        let (opening, closing) = match *kind {
            TypeKind::Array(_, length) => (format!("[{length} x "), "]"),
            TypeKind::Struct(_) | TypeKind::Class(_) => ("{ ".into(), " }"),
            TypeKind::PackedStruct(_) => ("<{ ".into(), " }>"),
            TypeKind::Union(_) => return text.push_str(&self.union(ty)),
            _ => return text.push_str(&flat_type(self.types.mode(ty).expect("the type has a layout"))),
        };
        text.push_str(&opening);
        pending.push(Piece::Text(closing));
        for (position, &part) in kind.parts().iter().enumerate().rev() {
            pending.push(Piece::Type(part));
            if position > 0 {
                pending.push(Piece::Text(", "));
            }
        }
    }

    /// LLVM has no unions. This struct has a union's bytes, and its alignment from an empty array.
    fn union(&self, ty: Type) -> String {
        let layout = self.types.layout(ty).expect("the type has a layout");
        let aligned = match layout.align.bytes() {
            bytes @ ..=8 => format!("i{}", 8 * bytes),
            16 => "fp128".into(),
            bytes => format!("<{bytes} x i8>"),
        };
        format!("{{ [0 x {aligned}], {} }}", byte_array(layout.size))
    }
}
