//! Taking vectors and aggregates apart, as calling conventions and inline assembly need.

use firth_irgraph::{Mode, Types};
use smallvec::{SmallVec, smallvec};

/// The scalars and vectors in a value, in order. A vector that [cannot be packed](packed_size) counts as its lanes.
pub(crate) fn members(types: &Types, mode: Mode) -> SmallVec<[Mode; 2]> {
    if mode.is_scalar() {
        return smallvec![mode];
    }
    let mut members = SmallVec::new();
    let mut pending: SmallVec<[Mode; 2]> = smallvec![mode];
    while let Some(mode) = pending.pop() {
        match mode {
            Mode::Aggregate(ty) => {
                let elements =
                    (0..types.element_count(ty)).rev().filter_map(|index| types.element(ty, index));
                pending.extend(elements.filter_map(|(element, _offset)| types.mode(element)));
            }
            Mode::Vector(_) if !has_packed_lanes(mode) => members.extend(lanes(mode)),
            _ => members.push(mode),
        }
    }
    members
}

/// The scalars in a value, in order.
pub(crate) fn scalars(types: &Types, mode: Mode) -> impl Iterator<Item = Mode> + use<> {
    members(types, mode).into_iter().flat_map(lanes)
}

/// The lanes of a vector, or else the scalar itself.
fn lanes(mode: Mode) -> impl Iterator<Item = Mode> {
    let count = if let Mode::Vector(vector) = mode { vector.lanes() } else { 1 };
    std::iter::repeat_n(mode.lane(), count.into())
}

/// Only a vector that C cannot declare has lanes that would straddle registers.
fn has_packed_lanes(vector: Mode) -> bool {
    vector.lane().bits().is_none_or(u16::is_power_of_two)
}

/// The size in bytes of a vector that is passed as memory would hold it.
pub(crate) fn packed_size(mode: Mode, address_bits: u16) -> Option<u32> {
    let Mode::Vector(vector) = mode else { return None };
    let lane_bits = u32::from(vector.lane().bits().unwrap_or(address_bits));
    let bits = lane_bits * u32::from(vector.lanes());
    has_packed_lanes(mode).then(|| bits.div_ceil(8).next_power_of_two())
}

/// The scalars in a value, each with the first bit that it has in memory.
pub(crate) fn placed_scalars(types: &Types, mode: Mode, address_bits: u16) -> Option<Vec<(Mode, usize)>> {
    let mut placed = Vec::new();
    let mut pending = vec![(mode, 0)];
    while let Some((mode, first_bit)) = pending.pop() {
        match mode {
            Mode::Vector(vector) => {
                let lane_bits = usize::from(vector.lane().bits().unwrap_or(address_bits));
                let lanes = 0..usize::from(vector.lanes());
                placed.extend(lanes.map(|lane| (vector.lane(), first_bit + lane * lane_bits)));
            }
            Mode::Aggregate(ty) => {
                for index in (0..types.element_count(ty)).rev() {
                    let (element, offset) = types.element(ty, index)?;
                    pending.push((types.mode(element)?, first_bit + 8 * offset as usize));
                }
            }
            scalar => placed.push((scalar, first_bit)),
        }
    }
    Some(placed)
}
