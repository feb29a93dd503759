//! Boundary and random arguments for a program's entry.

use firth_irgraph::{Entity, Mode, Program, Scalar};

use crate::random::Dice;

/// A square of words with this side fits in the buffer that an address gets.
const MAX_LENGTH: usize = 13;

/// One value for each parameter.
pub(crate) type Arguments = Vec<Scalar>;

pub(crate) fn parameter_modes(program: &Program, function: Entity) -> impl Iterator<Item = Mode> {
    program.signature(function).parameters.iter().filter_map(|parameter| program.types().mode(parameter.ty))
}

/// So many lists of arguments for an entry whose parameters are floats, or integers of at most 64 bits.
///
/// If the entry `takes_lengths`, most integers would make its run void. So every other list then has only small ones.
pub(crate) fn choose(
    program: &Program,
    entry: Entity,
    seed: u64,
    count: usize,
    takes_lengths: bool,
) -> Vec<Arguments> {
    let graphs = program.graphs().iter();
    let mut constants: Vec<i64> =
        graphs.flat_map(|graph| graph.nodes().filter_map(|node| graph.as_i64(node))).collect();
    constants.push(0);
    let mut dice = Dice::new(seed);
    let list = |index: usize| {
        let is_small = takes_lengths && index.is_multiple_of(2);
        let mut list = Arguments::new();
        for mode in parameter_modes(program, entry) {
            let twin = list.iter().rfind(|earlier| earlier.mode() == mode).filter(|_| dice.below(8) == 0);
            list.push(twin.cloned().unwrap_or_else(|| match mode {
                Mode::Int(_) if is_small => Scalar::int(mode, 1 + dice.below(MAX_LENGTH) as i64),
                Mode::Int(bits) => Scalar::int(mode, integer(&mut dice, bits, &constants)),
                _ => float(&mut dice, mode),
            }));
        }
        list
    };
    (0..count).map(list).collect()
}

fn integer(dice: &mut Dice, bits: u16, constants: &[i64]) -> i64 {
    let (least, step) = (-1i64 << (bits - 1), dice.pick(&[-1, 0, 0, 1]));
    match dice.below(8) {
        0 | 1 => step,
        2 => least.wrapping_add(step),
        3 => (1i64 << dice.below(bits.into())).wrapping_add(step),
        // The program's own constants are where its comparisons and switches change their minds.
        4 => dice.pick(constants).wrapping_add(step),
        5 => dice.below(33) as i64 - 16,
        _ => dice.bits() as i64,
    }
}

fn float(dice: &mut Dice, mode: Mode) -> Scalar {
    let [greatest, least_normal, least] = match mode {
        Mode::F32 => [f32::MAX, f32::MIN_POSITIVE, f32::from_bits(1)].map(f64::from),
        _ => [f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1)],
    };
    let magnitude = match dice.below(8) {
        0 | 1 => 0.0,
        2 => f64::NAN,
        3 => dice.pick(&[f64::INFINITY, f64::INFINITY, greatest, least_normal, least]),
        4 => (1u64 << dice.pick(&[0, 0, 24, 31, 32, 53, 63])) as f64,
        5 | 6 => dice.below(1000) as f64 / dice.pick(&[1.0, 2.0, 10.0]),
        _ => return Scalar::from_bits(mode, dice.bits() >> if mode == Mode::F32 { 32 } else { 0 }),
    };
    let value = dice.pick(&[magnitude, -magnitude]);
    if mode == Mode::F32 { (value as f32).into() } else { value.into() }
}
