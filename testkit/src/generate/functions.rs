//! Whole functions.
//!
//! A helper calls only earlier helpers and, in at most one place outside loops, itself. Its first two parameters are
//! how deep it may still recurse, and the address of an object. The rest give variables their first values.

use firth_irgraph::{
    Builder, Entity, EntityKind, Extension, Function, Graph, Inlining, Mode, Node, Op, Program, Relation,
    Sign, Signature, Storage, TypeKind,
};

use super::body::{Body, VARIABLES};
use super::objects::OBJECT_ALIGN;
use super::recipe::{Choices, Kind, when};
use super::world::{World, make_internal};

pub(super) const MAX_RECURSION: usize = 3;
/// With so many more integers and floats, the last arguments of a variadic call are on the stack on any target.
pub(super) const FURTHER_PAIRS: usize = 8;
const HIDDEN_PARAMETERS: usize = 2;

/// How a function gets the objects whose addresses it takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Plain,
    ByValue,
    NoAlias,
}

/// What a caller needs to know of a function.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub(super) entity: Entity,
    pub(super) is_entry: bool,
    /// How many variables get an argument.
    pub(super) arguments: usize,
    pub(super) passing: Passing,
    pub(super) result: Mode,
    /// Whether an exception may leave it.
    pub(super) throws: bool,
    /// A bound on the statements that a call executes.
    pub(super) cost: usize,
}

impl Callee {
    /// A cheap function that does not throw, and whose variables get no arguments.
    pub(super) fn new(entity: Entity, result: Mode) -> Self {
        Self {
            entity,
            is_entry: false,
            arguments: 0,
            passing: Passing::Plain,
            result,
            throws: false,
            cost: 1,
        }
    }
}

pub(super) fn attributes(program: &mut Program, function: Entity) -> &mut Function {
    match &mut program.entity_mut(function).kind {
        EntityKind::Function(attributes) => attributes,
        _ => unreachable!("it was declared as a function"),
    }
}

/// The nearest mode that C has a type for on every target.
fn in_c(mode: Mode) -> Mode {
    match mode {
        Mode::F16 | Mode::F32 => Mode::F32,
        Mode::Int(bits) => Mode::Int(bits.next_power_of_two().clamp(8, 64)),
        _ => Mode::F64,
    }
}

pub(super) fn define_entry(
    program: &mut Program,
    world: &World,
    choices: &mut Choices,
    budget: usize,
) -> Entity {
    let arguments = choices.usually(VARIABLES, VARIABLES + 1);
    let result = in_c(world.palette[choices.below(4)]);
    let types = program.types();
    let parameters = (0..arguments).map(|index| types.of_mode(in_c(world.palette[index / 2])));
    let signature = Signature::new(parameters, Some(types.of_mode(result)));
    let entity = program.add_function("entry", signature);
    let function = Callee { is_entry: true, arguments, ..Callee::new(entity, result) };
    define(program, world, choices, function, budget);
    entity
}

pub(super) fn define_helper(
    program: &mut Program,
    world: &World,
    choices: &mut Choices,
    index: usize,
    budget: usize,
) -> Callee {
    let (arguments, result) = (choices.below(VARIABLES + 1), world.palette[choices.below(4)]);
    let types = program.types();
    let modes =
        [Mode::I32, Mode::Ptr].into_iter().chain((0..arguments).map(|index| world.palette[index / 2]));
    let mut signature = Signature::new(modes.map(|mode| types.of_mode(mode)), Some(types.of_mode(result)));
    let extension = choices.pick(&[Extension::None, Extension::Zero, Extension::Sign]);
    for parameter in signature.parameters.iter_mut().chain(&mut signature.result) {
        if matches!(types.mode(parameter.ty), Some(Mode::Int(..32))) {
            parameter.extension = extension;
        }
    }
    let on = world.features;
    let passing = choices.weighted(&[
        (3, Passing::Plain),
        (when(on.memory && on.by_value, 1), Passing::ByValue),
        (when(on.memory && on.no_alias, 1), Passing::NoAlias),
    ]);
    let object = &mut signature.parameters[1];
    object.by_value = (passing == Passing::ByValue).then_some((world.record, OBJECT_ALIGN));
    object.no_alias = passing == Passing::NoAlias;
    let entity = program.add_function(format!("helper{index}").as_str(), signature);
    if !choices.one_in(5) {
        make_internal(program, entity);
    }
    attributes(program, entity).inlining =
        choices.weighted(&[(4, Inlining::Default), (1, Inlining::Always), (1, Inlining::Never)]);
    let throws = choices.one_in(3) && world.features.exceptions;
    let function = Callee { arguments, passing, throws, ..Callee::new(entity, result) };
    define(program, world, choices, function, budget)
}

fn define(
    program: &mut Program,
    world: &World,
    choices: &mut Choices,
    function: Callee,
    budget: usize,
) -> Callee {
    let mut body = Body::new(Builder::new(program, function.entity), world, choices, function, budget);
    let first_values = body.part(Kind::Compound, Body::first_values);
    body.statements(usize::MAX);
    body.observe_variables(&first_values);
    body.part(Kind::Compound, |body| {
        if body.choices.one_in(50) && function.is_entry && world.features.traps {
            body.trap_sometimes();
        }
    });
    body.part(Kind::Statement, Body::return_value);
    let cost = body.function.cost * if body.has_recursed { MAX_RECURSION + 1 } else { 1 };
    let graph = body.finish();
    program.set_graph(graph);
    Callee { cost, ..function }
}

/// Takes an `i32`, an `i64` and perhaps an `f64`, and then the first again from a copy of the list.
/// Its named parameter tells how many further pairs of an `i64` and perhaps an `f64` there are: none, or enough to
/// use up the registers.
pub(super) fn variadic_body(program: &Program, world: &World) -> Graph {
    let (mut b, types) = (Builder::new(program, world.variadic), program.types());
    let pointer = types.layout(types.pointer()).expect("an address has a layout");
    let list_size = program.target().description().va_list.size(program.data_layout());
    let list_type =
        types.intern(TypeKind::Array(types.pointer(), list_size / pointer.size)).expect("it is small");
    let [list, copy] = [(); 2].map(|()| b.slot(Storage::stack(list_type, pointer.align)));
    b.effect(Op::VaStart, &[list]);
    b.effect(Op::VaCopy, &[copy, list]);
    let next = |b: &mut Builder, mode, list| b.effect_value(Op::VaArg(types.of_mode(mode)), mode, &[list]);
    let (word, long) = (next(&mut b, Mode::I32, list), next(&mut b, Mode::I64, list));
    if world.features.floats {
        let float = next(&mut b, Mode::F64, list);
        b.call(world.observe_float, &[float]);
    }
    let (again, named) = (next(&mut b, Mode::I32, copy), b.parameter(0));
    let low = b.add(word, named);
    let words = b.floating(Op::Concat, Mode::I64, &[low, again]);
    let mut result = b.xor(long, words);

    let (zero, [few, many]) = (b.int(Mode::I32, 0), [(); 2].map(|()| b.new_block()));
    let has_more = b.compare(Relation::NE, named, zero);
    b.branch(has_more, many, few);
    b.switch_to(few);
    b.ret(Some(result));
    b.switch_to(many);
    for _ in 0..FURTHER_PAIRS {
        let long = next(&mut b, Mode::I64, list);
        result = b.sub(long, result);
        if world.features.floats {
            let float = next(&mut b, Mode::F64, list);
            b.call(world.observe_float, &[float]);
        }
    }
    b.ret(Some(result));
    b.finish()
}

/// Throws its second parameter if its first is odd, and otherwise returns the first.
pub(super) fn raise_if_body(program: &Program, function: Entity) -> Graph {
    let mut b = Builder::new(program, function);
    let (number, thrown, [odd, even]) = (b.parameter(0), b.parameter(1), [(); 2].map(|()| b.new_block()));
    let is_odd = b.resize(number, Mode::I1, Sign::Unsigned);
    b.branch(is_odd, odd, even);
    b.switch_to(odd);
    b.raise(thrown);
    b.switch_to(even);
    b.ret(Some(number));
    b.finish()
}

impl Body<'_> {
    fn first_values(&mut self) -> Vec<Node> {
        let Callee { is_entry, arguments, .. } = self.function;
        let (object, skipped) = match is_entry {
            true => (self.b.address(self.world.globals[1]), 0),
            false => (self.b.parameter(1), HIDDEN_PARAMETERS),
        };
        self.b.set_value(self.pointer, object);
        let first_value = |index: usize| {
            let mode = self.world.palette[index / 2];
            let constant = self.constant(mode);
            let value = if index < arguments { self.b.parameter(skipped + index) } else { constant };
            let value = match self.b.mode(value) {
                given if given == mode => value,
                Mode::Int(_) => self.b.resize(value, mode, Sign::Signed),
                _ => self.b.floating(Op::FConv, mode, &[value]),
            };
            self.b.set_value(self.variables[index], value);
            value
        };
        (0..VARIABLES).map(first_value).collect()
    }

    pub(super) fn return_value(&mut self) {
        // The first two choices are those of an observation, so that shrinking can put any inner value here.
        self.choices.usually(0, 1);
        let usual = self.world.palette.iter().position(|&mode| mode == self.function.result);
        let mode = self.world.palette[self.choices.usually(usual.unwrap_or(0), 4)];
        let value = self.value(mode);
        self.return_converted(value);
    }

    pub(super) fn return_converted(&mut self, value: Node) {
        let value = self.convert(value, self.function.result);
        let result = if self.function.is_entry { self.without_nan(value) } else { value };
        self.b.ret(Some(result));
    }
}
