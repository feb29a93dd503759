//! What can be seen of a run from outside, and whether one run may stand in for another.
//!
//! Every doubt is settled in favour of agreement, since a refutation must be certain. The versions may lay out their
//! frames differently, so words that may be addresses on the stack never count as a difference.

use std::fmt;

use firth_interpreter::Value;
use firth_irgraph::Name;

use super::scenario::Place;

/// Some bytes, each with the mask of its unspecified bits.
#[derive(Clone, Default)]
pub(super) struct Bytes {
    pub bits: Vec<u8>,
    pub masks: Vec<u8>,
}

/// A value that is passed or returned.
#[derive(Clone)]
pub(super) enum Seen {
    Bits(Value),
    Place(Place),
    /// An address on the stack, with what is there.
    Stack(Bytes),
    /// An address at which nothing lives.
    Stray,
}

#[derive(Clone, Default)]
pub(super) struct Snapshot {
    /// Each with its first place and that place's address.
    pub regions: Vec<(Place, u64, Bytes)>,
}

#[derive(Clone)]
pub(super) enum Observation {
    Call {
        callee: Name,
        arguments: Vec<Seen>,
        memory: Option<Snapshot>,
        may_exit: bool,
    },
    /// Of one byte. One on the stack has no place.
    Volatile {
        place: Option<Place>,
        is_write: bool,
        written: Option<Value>,
    },
}

#[derive(Clone)]
pub(super) enum Ending {
    Returns(Option<Seen>, Snapshot),
    /// A callee has ended the program.
    Exits,
    Aborts,
    Undefined(String),
    /// The run met a limit, or something that the interpreter cannot do or decide.
    Inconclusive,
}

#[derive(Clone)]
pub(super) struct Behaviour {
    pub observations: Vec<Observation>,
    pub ending: Ending,
    pub steps: u64,
    /// The bytes in an address.
    pub pointer_bytes: usize,
    /// The addresses that objects, entities and the stack had.
    pub addresses: std::ops::Range<u64>,
}

/// What the original does and what the new version does, at the first point at which they differ.
pub(super) struct Difference([String; 2]);

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Before, it {}.\nAfter, it {}.", self.0[0], self.0[1])
    }
}

impl Behaviour {
    /// The run, if it is defined. Or else its beginning, up to the last call whose callee could have ended the program.
    pub fn defined_part(mut self) -> Option<Self> {
        if matches!(self.ending, Ending::Undefined(_) | Ending::Inconclusive) {
            let last = self
                .observations
                .iter()
                .rposition(|seen| matches!(seen, Observation::Call { may_exit: true, .. }))?;
            self.observations.truncate(last + 1);
            self.ending = Ending::Exits;
        }
        Some(self)
    }

    /// How many calls come before the one that ends the program, if one does.
    pub fn calls_before_exit(&self) -> Option<usize> {
        let calls = self.observations.iter().filter(|seen| matches!(seen, Observation::Call { .. })).count();
        calls.checked_sub(1).filter(|_| matches!(self.ending, Ending::Exits))
    }

    pub fn is_inconclusive(&self) -> bool {
        matches!(self.ending, Ending::Inconclusive)
    }

    /// The first thing that `new` does and may not.
    pub fn difference(&self, new: &Self) -> Option<Difference> {
        let comparer = Comparer { old: self, new };
        for (earlier, (old, new)) in self.observations.iter().zip(&new.observations).enumerate() {
            if let Some(words) = comparer.observations(old, new) {
                return Some(Difference(words.map(|words| format!("{words}, as event {}", earlier + 1))));
            }
        }
        let common = self.observations.len().min(new.observations.len());
        let next =
            |run: &Self| run.observations.get(common).map_or(run.ending.to_string(), Observation::to_string);
        let is_cut_short = new.is_inconclusive() && new.observations.len() == common;
        match (&self.ending, &new.ending) {
            _ if is_cut_short => None,
            _ if self.observations.len() != new.observations.len() => {
                Some(Difference([next(self), next(new)]))
            }
            (Ending::Returns(old, old_memory), Ending::Returns(result, memory)) => {
                if old
                    .as_ref()
                    .zip(result.as_ref())
                    .is_some_and(|(old, result)| !comparer.allows(old, result))
                {
                    return Some(Difference([next(self), next(new)]));
                }
                comparer
                    .memories(old_memory, memory)
                    .map(|words| Difference(words.map(|words| format!("returns {words}"))))
            }
            (Ending::Exits, Ending::Exits) | (Ending::Aborts, Ending::Aborts) => None,
            _ => Some(Difference([next(self), next(new)])),
        }
    }
}

struct Comparer<'b> {
    old: &'b Behaviour,
    new: &'b Behaviour,
}

impl Comparer<'_> {
    fn observations(&self, old: &Observation, new: &Observation) -> Option<[String; 2]> {
        let plainly = || Some([old.to_string(), new.to_string()]);
        match (old, new) {
            (
                Observation::Call { callee, arguments, memory, .. },
                Observation::Call { callee: other, arguments: passed, memory: other_memory, .. },
            ) => {
                let same_arguments = arguments.len() == passed.len()
                    && arguments.iter().zip(passed).all(|(old, new)| self.allows(old, new));
                if callee != other || !same_arguments {
                    return plainly();
                }
                let words = self.memories(memory.as_ref()?, other_memory.as_ref()?)?;
                Some(words.map(|words| format!("calls `{callee}` {words}")))
            }
            (
                Observation::Volatile { place, is_write, written },
                Observation::Volatile { place: other, is_write: writes, written: byte },
            ) => {
                let same_byte = written.as_ref().zip(byte.as_ref()).is_none_or(|(old, new)| new.refines(old));
                if place == other && is_write == writes && same_byte { None } else { plainly() }
            }
            _ => plainly(),
        }
    }

    fn allows(&self, old: &Seen, new: &Seen) -> bool {
        match (old, new) {
            (Seen::Bits(old), Seen::Bits(new)) => {
                let are_addresses = old
                    .to_u64()
                    .zip(new.to_u64())
                    .is_some_and(|(old, new)| self.may_be_one_address(old, new));
                new.refines(old) || (old.is_nan() && new.is_nan()) || are_addresses
            }
            (Seen::Bits(old), _) => !old.is_specified(),
            (Seen::Place(old), Seen::Place(new)) => old == new,
            (Seen::Stack(old), Seen::Stack(new)) => self.first_difference(old, new, 0).is_none(),
            (Seen::Stray, Seen::Bits(new)) => new.to_u64() != Some(0) && new.is_specified(),
            // Something else may lie where nothing did, and an address just past a slot is at nothing.
            (Seen::Stray, _) | (Seen::Stack(_), Seen::Stray) => true,
            _ => false,
        }
    }

    /// Whether two numbers may be the address of one thing, which the two runs have put in different places.
    fn may_be_one_address(&self, old: u64, new: u64) -> bool {
        let first = self.old.addresses.start.min(self.new.addresses.start);
        (first..self.old.addresses.end).contains(&old) && (first..self.new.addresses.end).contains(&new)
    }

    fn memories(&self, old: &Snapshot, new: &Snapshot) -> Option<[String; 2]> {
        old.regions.iter().zip(&new.regions).find_map(|((place, address, old), (_, _, new))| {
            let index = self.first_difference(old, new, *address)?;
            let place = Place { offset: place.offset + index as i64, ..place.clone() };
            Some([old, new].map(|bytes| format!("with {} at {place}", bytes.describe(index))))
        })
    }

    /// The first byte that the new run has otherwise, apart from words that may be addresses.
    fn first_difference(&self, old: &Bytes, new: &Bytes, address: u64) -> Option<usize> {
        if old.bits == new.bits && old.masks == new.masks {
            return None;
        }
        let size = self.old.pointer_bytes;
        let word = |bytes: &Bytes, index: usize| {
            let first = index.checked_sub((address as usize + index) % size)?;
            Some(
                bytes
                    .bits
                    .get(first..first + size)?
                    .iter()
                    .rfold(0, |higher, &byte| higher << 8 | u64::from(byte)),
            )
        };
        (0..old.bits.len().min(new.bits.len())).find(|&index| {
            let differs = (old.bits[index] ^ new.bits[index] | new.masks[index]) & !old.masks[index] != 0;
            differs
                && !word(old, index)
                    .zip(word(new, index))
                    .is_some_and(|(old, new)| self.may_be_one_address(old, new))
        })
    }
}

impl Bytes {
    /// A few bytes from this one on, in hexadecimal.
    fn describe(&self, first: usize) -> String {
        const SHOWN: usize = 4;
        let byte = |(bits, &mask): (&u8, &u8)| if mask == 0 { format!("{bits:02x}") } else { "??".into() };
        let shown: Vec<String> =
            self.bits.iter().zip(&self.masks).skip(first).take(SHOWN).map(byte).collect();
        format!("the bytes {}", shown.join(" "))
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bits(value) => value.fmt(f),
            Self::Place(place) => place.fmt(f),
            Self::Stack(bytes) => write!(f, "an address on the stack with {}", bytes.describe(0)),
            Self::Stray => f.write_str("an address"),
        }
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { callee, arguments, .. } => {
                let arguments: Vec<String> = arguments.iter().map(Seen::to_string).collect();
                write!(f, "calls `{callee}` with ({})", arguments.join(", "))
            }
            Self::Volatile { place, is_write, written } => {
                let place = place.as_ref().map_or("the stack".into(), Place::to_string);
                match (is_write, written) {
                    (false, _) => write!(f, "reads a volatile byte at {place}"),
                    (true, None) => write!(f, "writes a volatile byte at {place}"),
                    (true, Some(byte)) => write!(f, "writes the volatile byte {byte} at {place}"),
                }
            }
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returns(Some(result), _) => write!(f, "returns {result}"),
            Self::Returns(None, _) => f.write_str("returns"),
            Self::Exits => f.write_str("is ended by that callee"),
            Self::Aborts => f.write_str("aborts"),
            Self::Undefined(what) => write!(f, "has undefined behaviour: {what}"),
            Self::Inconclusive => f.write_str("goes on"),
        }
    }
}
