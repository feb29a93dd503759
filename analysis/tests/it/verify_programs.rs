//! The rules about entities and constants.

use firth_analysis::verify_program;
use firth_irgraph::*;

use crate::shapes::program;

/// `add` returns the entity that is to be blamed.
#[track_caller]
fn rejects(words: &str, add: impl FnOnce(&mut Program, Type) -> Entity) {
    let mut program = program().0;
    let int = program.types().int(32);
    let entity = add(&mut program, int);
    let error = verify_program(&program).expect_err(words);
    assert!(error.rule().contains(words), "expected `{words}`, got: {error}");
    assert_eq!(error.entity(), entity);
}

#[track_caller]
fn rejects_constant(words: &str, make: impl FnOnce(Type, Constant) -> (TypeKind, ConstantKind)) {
    rejects(words, |program, int| {
        let (ty, kind) = make(int, zero(program, Mode::I8));
        let constant = program.constants().intern(program.types().intern(ty).unwrap(), kind);
        program.add_global("g", constant)
    });
}

fn zero(program: &Program, mode: Mode) -> Constant {
    program.constants().intern(program.types().of_mode(mode), ConstantKind::Scalar(Scalar::zero(mode)))
}

#[test]
fn entities() {
    let function = || EntityKind::Function(Function::default());
    rejects("must have a function type", |p, int| p.add_entity("e", EntityData::new(int, function())));
    rejects("has no field 0", |p, int| p.add_entity("e", EntityData::new(int, EntityKind::Field(int, 0))));
    rejects("cannot have a function type", |p, _| {
        let data =
            EntityData::new(p.types().function(Signature::default()), EntityKind::Global(Global::default()));
        p.add_entity("e", data)
    });
    rejects("initialiser is of another type", |p, int| {
        let byte = zero(p, Mode::I8);
        let global = p.add_global("g", byte);
        p.entity_mut(global).ty = int;
        global
    });
    rejects("common linkage", |p, _| {
        let function = p.add_function("e", Signature::default());
        p.entity_mut(function).linkage = Linkage::Common;
        function
    });
    rejects("as a constructor", |p, _| {
        let byte = zero(p, Mode::I8);
        let global = p.add_global("g", byte);
        p.constructors.push(Hook::new(global, 0));
        global
    });
    rejects("must have a terminator", |p, _| {
        let function = p.find("f").unwrap();
        p.set_graph(Graph::new(function));
        function
    });
}

#[test]
fn aliases() {
    let alias = |p: &mut Program, ty, mode| {
        let target = zero(p, mode);
        p.add_entity("a", EntityData::new(ty, EntityKind::Alias(target)))
    };
    rejects("must stand for an address", |p, int| alias(p, int, Mode::I32));
    rejects("stands for itself", |p, int| {
        let entity = alias(p, int, Mode::Ptr);
        let address =
            p.constants().intern(p.types().pointer(), ConstantKind::Symbol(Symbol::Address(entity)));
        p.entity_mut(entity).kind = EntityKind::Alias(address);
        entity
    });
}

#[test]
fn constants() {
    use ConstantKind::{Bytes, Elements, Expression, Member, Undef, Zero};
    use TypeKind::{Array, Int, Union};
    rejects("must have a size", |p, _| {
        let opaque = p.types_mut().declare("opaque");
        let constant = p.constants().intern(opaque, Undef);
        p.add_global("g", constant)
    });
    rejects_constant("value is i8, not i32", |_, _| (Int(32), ConstantKind::Scalar(Scalar::zero(Mode::I8))));
    rejects_constant("can be Zero", |_, _| (Int(32), Zero));
    rejects_constant("array of 2 i8", |int, _| (Array(int, 2), Bytes(vec![1, 2])));
    rejects_constant("has elements", |_, _| (Int(32), Elements(vec![])));
    rejects_constant("must be 2, not 1", |int, byte| (Array(int, 2), Elements(vec![byte])));
    rejects_constant("element 0 is of another type", |int, byte| (Array(int, 1), Elements(vec![byte])));
    rejects_constant("such a member 0", |int, byte| (Union(vec![int]), Member(0, byte)));
    rejects_constant("an integer, not f32", |int, _| {
        (TypeKind::F32, ConstantKind::Symbol(Symbol::Size(int)))
    });
    rejects_constant("not a constant operation", |_, _| (Int(32), Expression(Op::Phi, vec![])));
    rejects_constant("in Trunc, it must narrow", |_, byte| (Int(32), Expression(Op::Trunc, vec![byte])));
}

#[test]
fn a_sound_program_passes() {
    let (mut program, function) = program();
    let (types, constants) = (program.types(), program.constants());
    let address = constants.intern(types.pointer(), ConstantKind::Symbol(Symbol::Address(function)));
    let number = constants.intern(types.int(32), ConstantKind::Expression(Op::PtrToInt, vec![address]));
    let pair = types.intern(TypeKind::Struct(vec![types.pointer(), types.int(32)])).unwrap();
    let initialiser = constants.intern(pair, ConstantKind::Elements(vec![address, number]));
    program.add_global("g", initialiser);
    assert_eq!(verify_program(&program), Ok(()));
}
