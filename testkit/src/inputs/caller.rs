//! A caller for a user's function, which takes only numbers and so can be run as a generated `entry` is.
//!
//! ```text
//! int sum(int *xs, int *ys, int n);      char buffer[1024] = { ... };
//!                                        int call_sum(int n) { return sum(buffer + 256, buffer + 264, n); }
//! ```
//!
//! The buffers are external globals, so what the function leaves in them is compared.

use firth_irgraph::{
    Access, Align, Builder, Entity, EntityKind, Mode, Node, Op, Parameter, Program, Relation, Sign, Signature,
};

use crate::random::Dice;

const BUFFER_BYTES: u64 = 1024;
const BUFFER_ALIGN: Align = Align::new(64).expect("it is a power of two");
/// An argument points so far into its buffer, which leaves room for negative subscripts.
const FIRST_OFFSET: i64 = 256;
/// How much further on an argument points into a buffer that an earlier one has too.
const SHARED_DISTANCES: [i64; 4] = [0, 0, 8, 16];
/// Words below this serve as indices and counts.
const SMALL_WORD_BOUND: usize = 16;

pub(super) fn is_main(program: &Program, function: Entity) -> bool {
    program.name(function).as_bytes() == b"main"
}

/// Where an argument comes from.
#[derive(Clone, Copy)]
enum Argument {
    /// The caller's next parameter.
    Number,
    /// An address, so many bytes into a buffer.
    Address(Entity, i64),
    /// The first bytes of a buffer, for a vector, an aggregate or a wide number.
    Bytes(Entity, Mode),
}

/// Adds a caller of the function, and returns it. `main` needs none.
pub(super) fn add(program: &mut Program, function: Entity, dice: &mut Dice) -> Entity {
    if is_main(program, function) {
        return function;
    }
    let callee = program.signature(function).clone();
    let arguments = choose_arguments(program, &callee.parameters, dice);
    let returns_address = callee.result.is_some_and(|result| result.ty == program.types().pointer());

    let mut signature = Signature::default();
    for (parameter, argument) in callee.parameters.iter().zip(&arguments) {
        if matches!(argument, Argument::Number) {
            signature.parameters.push(*parameter);
        }
    }
    let offset_type = program.types().of_mode(program.data_layout().index_mode());
    signature.result = if returns_address { Some(offset_type.into()) } else { callee.result };
    let name = format!("call_{}", program.name(function));
    let caller = program.add_function(name.as_str(), signature);
    if let EntityKind::Function(attributes) = &mut program.entity_mut(caller).kind {
        // A change to the caller would say nothing about the user's program.
        attributes.no_optimise = true;
    }

    let mut b = Builder::new(program, caller);
    let values = build_arguments(&mut b, &arguments);
    let result = b.call(function, &values);
    let result = if returns_address { position_of(&mut b, result, &arguments) } else { result };
    b.ret(callee.result.map(|_| result));
    let graph = b.finish();
    program.set_graph(graph);
    caller
}

fn choose_arguments(program: &mut Program, parameters: &[Parameter], dice: &mut Dice) -> Vec<Argument> {
    let (mut arguments, mut shareable) = (Vec::new(), Vec::new());
    for parameter in parameters {
        let mode = program.types().mode(parameter.ty).expect("a parameter is a value");
        let may_share = !parameter.no_alias && !parameter.struct_return;
        arguments.push(match mode {
            Mode::Int(..=64) | Mode::F32 | Mode::F64 => Argument::Number,
            Mode::Ptr if may_share && !shareable.is_empty() && dice.below(3) == 0 => {
                Argument::Address(dice.pick(&shareable), FIRST_OFFSET + dice.pick(&SHARED_DISTANCES))
            }
            Mode::Ptr => {
                let buffer = add_buffer(program, dice);
                shareable.extend(may_share.then_some(buffer));
                Argument::Address(buffer, FIRST_OFFSET)
            }
            _ => Argument::Bytes(add_buffer(program, dice), mode),
        });
    }
    arguments
}

/// A global that holds random bits, small words or short strings.
fn add_buffer(program: &mut Program, dice: &mut Dice) -> Entity {
    let contents: [fn(&mut Dice) -> u32; 3] = [
        |dice| dice.bits() as u32,
        |dice| dice.below(SMALL_WORD_BOUND) as u32,
        |dice| u32::from_le_bytes([(); 4].map(|()| dice.pick(b"abcdeXYZ012 ,\n\xe9\0"))),
    ];
    let word = dice.pick(&contents);
    let bytes: Vec<u8> = (0..BUFFER_BYTES / 4).flat_map(|_| word(dice).to_le_bytes()).collect();
    let initialiser = program.const_string(&bytes);
    let buffer = program.add_global("buffer", initialiser);
    program.entity_mut(buffer).align = Some(BUFFER_ALIGN);
    buffer
}

fn build_arguments(b: &mut Builder, arguments: &[Argument]) -> Vec<Node> {
    let index_mode = b.declarations().data_layout().index_mode();
    let (mut values, mut numbers) = (Vec::new(), 0);
    for &argument in arguments {
        values.push(match argument {
            Argument::Number => {
                numbers += 1;
                b.parameter(numbers - 1)
            }
            Argument::Address(buffer, offset) => {
                let (base, offset) = (b.address(buffer), b.int(index_mode, offset));
                b.offset(base, offset)
            }
            Argument::Bytes(buffer, mode) => {
                let address = b.address(buffer);
                b.load(Access::new(mode, BUFFER_ALIGN), address)
            }
        });
    }
    values
}

/// A number for an address that does not depend on where things lie: its place in the buffers counted from 1, or
/// else 0 for null and -1 for any other.
fn position_of(b: &mut Builder, address: Node, arguments: &[Argument]) -> Node {
    let index_mode = b.declarations().data_layout().index_mode();
    let number = b.floating(Op::PtrToInt, index_mode, &[address]);
    let (zero, size) = (b.int(index_mode, 0), b.int(index_mode, BUFFER_BYTES as i64));
    let is_not_null = b.compare(Relation::NE, number, zero);
    let mut position = b.resize(is_not_null, index_mode, Sign::Signed);
    for (index, &argument) in (0..).zip(arguments) {
        let Argument::Address(buffer, _) = argument else { continue };
        let base = b.address(buffer);
        let base = b.floating(Op::PtrToInt, index_mode, &[base]);
        let offset = b.sub(number, base);
        let is_inside = b.compare(Relation::ULT, offset, size);
        let first = b.int(index_mode, 1 + index * BUFFER_BYTES as i64);
        let place = b.add(first, offset);
        position = b.mux(is_inside, place, position);
    }
    position
}
