//! All that one run of a function depends on.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;

use firth_irgraph::{Mode, Name, Scalar};
use rustc_hash::FxBuildHasher;

/// Something in memory that both versions have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Region {
    /// One of the scenario's objects.
    Object(usize),
    /// A global or a function.
    Entity(Name),
}

/// An address, in terms that do not depend on where things lie.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub region: Region,
    pub offset: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Datum {
    Bits(Scalar),
    Address(Place),
}

impl Datum {
    pub fn mode(&self) -> Mode {
        match self {
            Self::Bits(bits) => bits.mode(),
            Self::Address(_) => Mode::Ptr,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Object {
    /// The offsets of its bytes. The first address that was made for it has 0.
    pub extent: Range<i64>,
    /// It is reached by a `no_alias` parameter, so nothing else may point to it, and no callee writes it.
    pub is_exclusive: bool,
}

/// Which call an answer is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Question {
    /// The call with so many before it that are events.
    Event(usize),
    /// Every call of this function, which only computes. A constant is a function too.
    Pure(Name),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Scenario {
    /// An argument that is no scalar is an integer of its size.
    pub arguments: Vec<Datum>,
    pub objects: Vec<Object>,
    pub contents: BTreeMap<Place, Datum>,
    /// Any other call gives zero.
    pub answers: BTreeMap<Question, Datum>,
    /// The seed for the objects' other bytes, or `None` for zeros.
    pub filler: Option<u64>,
    /// Whether each callee that may write memory changes the integers among the contents.
    pub callees_write: bool,
    /// The most nodes that the original may execute.
    pub max_steps: u64,
}

impl Scenario {
    /// The byte that an object has where the contents do not say.
    pub fn filler_byte(&self, object: usize, offset: i64) -> u8 {
        self.filler.map_or(0, |seed| (FxBuildHasher.hash_one((seed, object, offset)) >> 8) as u8)
    }

    pub fn data_mut(&mut self) -> impl Iterator<Item = &mut Datum> {
        self.arguments.iter_mut().chain(self.contents.values_mut()).chain(self.answers.values_mut())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.region {
            Region::Object(number) => write!(f, "object{number}")?,
            Region::Entity(name) => write!(f, "@{name}")?,
        }
        if self.offset == 0 { Ok(()) } else { write!(f, "{:+}", self.offset) }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bits(bits) if bits.mode() == Mode::Ptr && bits.is_zero() => f.write_str("null"),
            Self::Bits(bits) => write!(f, "{bits:?}"),
            Self::Address(place) => place.fmt(f),
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LINES: usize = 24;
        let arguments: Vec<String> = self.arguments.iter().map(Datum::to_string).collect();
        writeln!(f, "Arguments: ({})", arguments.join(", "))?;
        let is_zero = |datum: &Datum| matches!(datum, Datum::Bits(bits) if bits.is_zero());
        let is_implied = |place: &Place, datum| {
            self.filler.is_none() && matches!(place.region, Region::Object(_)) && is_zero(datum)
        };
        let contents = self.contents.iter().filter(|(place, datum)| !is_implied(place, datum));
        let mut lines: Vec<String> = contents.map(|(place, datum)| format!("At {place}: {datum}")).collect();
        for (question, answer) in self.answers.iter().filter(|(_, answer)| !is_zero(answer)) {
            lines.push(match question {
                Question::Event(earlier) => format!("Call {} gives {answer}", earlier + 1),
                Question::Pure(callee) => format!("`{callee}` gives {answer}"),
            });
        }
        lines.iter().take(MOST_LINES).try_for_each(|line| writeln!(f, "{line}"))?;
        if lines.len() > MOST_LINES {
            writeln!(f, "({} more values are not shown.)", lines.len() - MOST_LINES)?;
        }
        if !self.objects.is_empty() {
            writeln!(
                f,
                "The objects' other bytes are {}.",
                if self.filler.is_some() { "arbitrary" } else { "zero" }
            )?;
        }
        if self.callees_write {
            writeln!(f, "Each callee that may write memory flips the lowest bit of each integer there.")?;
        }
        Ok(())
    }
}
