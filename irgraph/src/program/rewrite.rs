//! Replacing the handles inside operations, modes, types, constants and entities.
//!
//! Every struct and enum here is taken apart without `..` or `_`, and the operations come from their table. So
//! a new operation, variant or field does not compile until it is listed.

use std::sync::Arc;

use crate::op::attributes::*;
use crate::op::table::for_each_op;
use crate::program::entity::*;
use crate::program::function::*;
use crate::{
    AliasTag, Align, Class, Constant, ConstantKind, Convention, CustomOp, Extension, Location, Method, Mode,
    Name, Op, Parameter, Relation, Scalar, Signature, SourceFile, Type, TypeKind, VectorMode,
};

/// What each handle becomes. All but types stay by default.
pub(crate) trait Handles {
    fn ty(&mut self, ty: Type) -> Type;

    fn entity(&mut self, entity: Entity) -> Entity {
        entity
    }

    fn constant(&mut self, constant: Constant) -> Constant {
        constant
    }

    fn alias_tag(&mut self, tag: AliasTag) -> AliasTag {
        tag
    }

    fn source_file(&mut self, file: SourceFile) -> SourceFile {
        file
    }

    /// Whether functions may have appeared that a call's known callees do not list.
    fn adds_callees(&self) -> bool {
        false
    }
}

/// A function on types changes nothing else.
impl<F: FnMut(Type) -> Type> Handles for F {
    fn ty(&mut self, ty: Type) -> Type {
        self(ty)
    }
}

/// A value that may hold handles.
pub(crate) trait Rewrite {
    /// Replaces each handle, always in the same order.
    fn rewrite(&mut self, handles: &mut impl Handles);

    fn rewritten(&self, handles: &mut impl Handles) -> Self
    where
        Self: Clone,
    {
        let mut copy = self.clone();
        copy.rewrite(handles);
        copy
    }
}

macro_rules! handles {
    ($($name:ident $method:ident),*) => {$(
        impl Rewrite for $name {
            fn rewrite(&mut self, handles: &mut impl Handles) {
                *self = handles.$method(*self);
            }
        }
    )*};
}

macro_rules! without_handles {
    ($($name:ty),* $(,)?) => {$(
        impl Rewrite for $name {
            fn rewrite(&mut self, _: &mut impl Handles) {}
        }
    )*};
}

macro_rules! structs {
    ($($name:ident { $($field:ident),* $(,)? })*) => {$(
        impl Rewrite for $name {
            fn rewrite(&mut self, handles: &mut impl Handles) {
                let Self { $($field),* } = self;
                $($field.rewrite(handles);)*
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident $(($($part:ident),+))?),* $(,)? })*) => {$(
        impl Rewrite for $name {
            fn rewrite(&mut self, _handles: &mut impl Handles) {
                match self {
                    $(Self::$variant $(($($part),+))? => { $($($part.rewrite(_handles);)+)? })*
                }
            }
        }
    )*};
}

macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident $(($attribute:ident: $attribute_type:ty))?
        { $($inputs:tt)* } -> $mode:ident $([$($output:ident),*])?, $($flag:ident)|+;
    )*) => {
        enums!(Op { $($name $(($attribute))?),* });
    };
}

for_each_op!(operations);

handles!(Type ty, Entity entity, Constant constant, AliasTag alias_tag, SourceFile source_file);

without_handles! {
    bool, u8, u16, u32, u64, Name, Scalar, Align, VectorMode, Sign, Relation, Probability, MathFunction,
    MemoryOrder, Update, Region, Extension, Convention, Linkage, Visibility, Inlining, MemoryEffect, SizeQuery,
    StackProtector, FramePointer, CallDiagnostic, TlsModel, CustomOp,
}

structs! {
    SwitchTable { cases, weights }
    Access { mode, align, volatile, order, tag }
    BulkAccess { align, volatile, may_overlap, inline }
    AtomicAccess { update, access }
    Storage { ty, align, region }
    InlineAssembly { template, constraints, results, pointees, intel_syntax, align_stack }
    Parameter { ty, extension, in_register, struct_return, by_value, no_alias, stack_align }
    Signature { parameters, result, variadic_from, no_return, convention }
    EntityData {
        ty, kind, linkage, visibility, dso_local, interposable, unnamed_address, retained, linker_retained, align,
        section, comdat, location,
    }
    Function {
        inlining, memory, no_unwind, will_return, returns_twice, cold, freestanding, unwind_table, personality,
        no_optimise, no_builtin, no_builtins, no_merge, no_tail_calls, null_is_valid, strict_align, stack_protector,
        protected_buffer_size, frame_pointer, diagnostic, target_attributes, entry_count, hot_count,
    }
    Global { initialiser, read_only, thread_local, tls_model, externally_initialised }
    Class { superclass, interfaces, is_interface, parts }
    Method { owner, implementation, overrides }
    Hook { function, priority, key }
}

enums! {
    Mode { Int(bits), F16, F32, F64, F80, F128, Ptr, Vector(vector), Aggregate(ty), Memory, Control, Tuple, Block }
    Output { Memory, Value(index), True, False, Target(index), Regular, Exception, Thrown, Selector }
    Symbol {
        Address(entity), Label(function, target), Size(ty), Align(ty), Offset(field), CatchId(entity), Tag(class),
    }
    Clause { Catch(entity), Filter(entities), Cleanup }
    TypeKind {
        Int(bits), F16, F32, F64, F80, F128, Pointer(target), Array(element, length), Vector(lane, lanes),
        Struct(fields), PackedStruct(fields), Union(members), Class(class), Function(signature), Opaque,
    }
    ConstantKind {
        Scalar(value), Zero, Undef, Bytes(bytes), Elements(elements), Member(position, value), Symbol(symbol),
        Expression(op, operands),
    }
    EntityKind { Function(function), Global(global), Alias(target), Field(owner, position), Method(method) }
}

impl Rewrite for CallSite {
    fn rewrite(&mut self, handles: &mut impl Handles) {
        let Self { signature, tail: _, no_unwind: _, returns_twice: _, rules: _, clauses, callees } = self;
        callees.take_if(|_| handles.adds_callees());
        signature.rewrite(handles);
        clauses.rewrite(handles);
        callees.rewrite(handles);
    }
}

impl Rewrite for Location {
    fn rewrite(&mut self, handles: &mut impl Handles) {
        *self = self.in_file(self.file().rewritten(handles));
    }
}

impl<T: Rewrite> Rewrite for Option<T> {
    fn rewrite(&mut self, handles: &mut impl Handles) {
        self.iter_mut().for_each(|value| value.rewrite(handles));
    }
}

impl<T: Rewrite> Rewrite for Vec<T> {
    fn rewrite(&mut self, handles: &mut impl Handles) {
        self.iter_mut().for_each(|item| item.rewrite(handles));
    }
}

impl<T: Rewrite + Clone> Rewrite for Arc<T> {
    fn rewrite(&mut self, handles: &mut impl Handles) {
        Arc::make_mut(self).rewrite(handles);
    }
}

impl<A: Rewrite, B: Rewrite> Rewrite for (A, B) {
    fn rewrite(&mut self, handles: &mut impl Handles) {
        self.0.rewrite(handles);
        self.1.rewrite(handles);
    }
}
