//! What can be observed of a run, in terms that do not depend on where things lie in memory.
//!
//! Volatile accesses count byte by byte, because the lowerings split those that are wider than a word.

use std::fmt;
use std::sync::LazyLock;

use firth_interpreter::{Event, Interpreter, Library, Stop, Value};
use firth_irgraph::{Entity, Linkage, Mode, Name, Program, Scalar};

/// Passes may add, remove and exchange its calls. What they do shows in results, in memory and in what is printed.
static C_LIBRARY: LazyLock<Library> = LazyLock::new(Library::default);

/// Where a global or the printed text differs, a message shows so many bytes.
const EXCERPT_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub(crate) enum Ending {
    Returns(Option<Value>),
    Exits(i32),
    Aborts,
    /// The interpreter cannot go on, most often because the library lacks a function.
    Unsupported(String),
    /// Anything else: undefined behaviour, a limit, a signal.
    Fails(String),
}

/// A byte of a global.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    global: Name,
    offset: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Call(Name, Vec<Value>),
    Read(Place),
    Write(Place, Value),
    DebugTrap,
}

/// The last content of an external global.
#[derive(Clone, Debug)]
pub(crate) struct Content {
    pub name: Name,
    pub bytes: Vec<u8>,
    /// The unspecified bits of each byte.
    pub masks: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(crate) struct Behaviour {
    pub ending: Ending,
    pub effects: Vec<Effect>,
    /// The standard output, and then the standard error.
    pub printed: Vec<u8>,
    pub globals: Vec<Content>,
}

/// The globals that a program defines for others to see.
fn external_globals(program: &Program) -> impl Iterator<Item = Entity> {
    program.entities().filter(|&entity| {
        let data = program.entity(entity);
        data.linkage == Linkage::External && data.as_global().is_some() && program.is_defined(entity)
    })
}

pub(crate) fn size_of(program: &Program, global: Entity) -> u64 {
    program.types().layout(program.entity(global).ty).map_or(0, |layout| layout.size)
}

impl Behaviour {
    /// Runs a function from the program's first state, or `main` as a whole program. The interpreter must record events.
    pub fn of(interpreter: &mut Interpreter, entry: Entity, arguments: &[Scalar]) -> Self {
        interpreter.reset();
        let arguments: Vec<Value> = arguments.iter().cloned().map(Value::from).collect();
        let program = interpreter.program();
        let outcome = if program.name(entry).as_bytes() == b"main" {
            interpreter.run_main(&[b"program"]).map(Ending::Exits)
        } else {
            interpreter.run(entry, &arguments).map(Ending::Returns)
        };
        let ending = outcome.unwrap_or_else(|halt| match halt.stop {
            Stop::Exit(status) => Ending::Exits(status),
            Stop::Abort => Ending::Aborts,
            Stop::Unsupported(_) => Ending::Unsupported(halt.to_string()),
            _ => Ending::Fails(halt.to_string()),
        });
        let content = |global| {
            let read =
                interpreter.memory().read_masked(interpreter.address(global), size_of(program, global));
            let (bytes, masks) = read.unwrap_or_default();
            Content { name: program.name(global).clone(), bytes: bytes.into(), masks: masks.into() }
        };
        Self {
            ending,
            effects: effects(interpreter),
            printed: [interpreter.output(), interpreter.error_output()].concat(),
            globals: external_globals(program).map(content).collect(),
        }
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.ending, Ending::Fails(_) | Ending::Unsupported(_))
    }

    /// The first thing that `new` does and may not, as what each of the two does there.
    pub fn difference(&self, new: &Self) -> Option<[String; 2]> {
        let endings = || [self, new].map(|run| run.ending.to_string());
        if !new.is_defined() {
            return Some(endings());
        }
        let pairs = self.effects.iter().zip(&new.effects);
        let agreeing = pairs.take_while(|(old, new)| old.allows(new)).count();
        if agreeing < self.effects.len().max(new.effects.len()) {
            return Some([self, new].map(|run| run.describe_effect(agreeing)));
        }
        if self.printed != new.printed {
            let agreeing = self.printed.iter().zip(&new.printed).take_while(|(old, new)| old == new).count();
            return Some([self, new].map(|run| run.describe_printed(agreeing)));
        }
        if !self.ending.allows(&new.ending) {
            return Some(endings());
        }
        for old in &self.globals {
            let Some(new) = new.globals.iter().find(|new| new.name == old.name) else {
                return Some([old.describe(0), format!("has no `{}`", old.name)]);
            };
            if let Some(position) = old.first_difference(new) {
                return Some([old.describe(position), new.describe(position)]);
            }
        }
        None
    }

    /// Leaves open each word of a global that is different in every one of the other runs, as an address is.
    pub fn forget_addresses(&mut self, others: &[Self], word_bytes: usize) {
        for (index, content) in self.globals.iter_mut().enumerate() {
            for first in (0..content.bytes.len()).step_by(word_bytes) {
                let word = first..content.bytes.len().min(first + word_bytes);
                let differs = |other: &Self| {
                    other.globals[index].bytes.get(word.clone()) != Some(&content.bytes[word.clone()])
                };
                if others.iter().all(differs) {
                    content.masks[word].fill(u8::MAX);
                }
            }
        }
    }

    fn describe_printed(&self, position: usize) -> String {
        let first = position.saturating_sub(EXCERPT_BYTES / 2);
        let excerpt = &self.printed[first..self.printed.len().min(first + EXCERPT_BYTES)];
        format!("prints \"{}\"{}", excerpt.escape_ascii(), from_byte(first))
    }

    fn describe_effect(&self, index: usize) -> String {
        match self.effects.get(index) {
            Some(effect) => format!("{effect} as effect {}, and {}", index + 1, self.ending),
            None => format!("has no effect {}, and {}", index + 1, self.ending),
        }
    }
}

fn from_byte(first: usize) -> String {
    if first == 0 { String::new() } else { format!(", from byte {first} on") }
}

/// The bytes of a volatile access with their places. There are none unless it is to a global.
fn accessed_bytes(interpreter: &Interpreter, address: u64, value: &Value) -> Vec<(Place, Value)> {
    let Some((global, first_offset)) = interpreter.entity_at(address) else { return Vec::new() };
    let name = interpreter.program().name(global);
    let places = (first_offset..).map(|offset| Place { global: name.clone(), offset });
    places.zip(value.bytes()).collect()
}

fn effects(interpreter: &Interpreter) -> Vec<Effect> {
    let mut effects = Vec::new();
    for event in interpreter.events() {
        match event {
            Event::Call(name, arguments) if !C_LIBRARY.defines(name) => {
                let numbers = arguments.iter().filter(|argument| argument.mode() != Mode::Ptr);
                effects.push(Effect::Call(name.clone(), numbers.cloned().collect()));
            }
            Event::Read(address, value) => {
                for (place, _) in accessed_bytes(interpreter, *address, value) {
                    effects.push(Effect::Read(place));
                }
            }
            Event::Write(address, value) => {
                for (place, byte) in accessed_bytes(interpreter, *address, value) {
                    effects.push(Effect::Write(place, byte));
                }
            }
            Event::DebugTrap => effects.push(Effect::DebugTrap),
            _ => {}
        }
    }
    effects
}

/// Any NaN is as good as another.
fn allows(old: &Value, new: &Value) -> bool {
    new.refines(old) || (old.is_nan() && new.is_nan())
}

impl Ending {
    fn allows(&self, new: &Self) -> bool {
        match (self, new) {
            (Self::Returns(Some(old)), Self::Returns(Some(new))) => allows(old, new),
            (Self::Exits(old), Self::Exits(new)) => old == new,
            (Self::Returns(None), Self::Returns(None)) | (Self::Aborts, Self::Aborts) => true,
            _ => false,
        }
    }
}

impl Effect {
    fn allows(&self, new: &Self) -> bool {
        match (self, new) {
            (Self::Call(name, old), Self::Call(other, new)) => {
                name == other
                    && old.len() == new.len()
                    && old.iter().zip(new).all(|(old, new)| allows(old, new))
            }
            (Self::Read(place), Self::Read(other)) => place == other,
            (Self::Write(place, old), Self::Write(other, new)) => place == other && new.refines(old),
            (Self::DebugTrap, Self::DebugTrap) => true,
            _ => false,
        }
    }
}

impl Content {
    /// The first byte that `new` has and may not.
    fn first_difference(&self, new: &Self) -> Option<usize> {
        if self.bytes.len() != new.bytes.len() {
            return Some(0);
        }
        let differs = |&at: &usize| (self.bytes[at] ^ new.bytes[at] | new.masks[at]) & !self.masks[at] != 0;
        (0..self.bytes.len()).find(differs)
    }

    /// The bytes around a position.
    fn describe(&self, position: usize) -> String {
        let first = position - position % EXCERPT_BYTES;
        let excerpt = self.bytes.iter().zip(&self.masks).skip(first).take(EXCERPT_BYTES);
        let digits: String = excerpt
            .map(|(byte, &mask)| if mask == 0 { format!(" {byte:02x}") } else { " ??".into() })
            .collect();
        format!("leaves `{}` as{digits}{}", self.name, from_byte(first))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returns(Some(value)) => write!(f, "returns {value}"),
            Self::Returns(None) => f.write_str("returns"),
            Self::Exits(status) => write!(f, "exits with {status}"),
            Self::Aborts => f.write_str("aborts"),
            Self::Fails(why) | Self::Unsupported(why) => write!(f, "stops: {why}"),
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(name, arguments) => write!(f, "calls `{name}` with {arguments:?}"),
            Self::Read(Place { global, offset }) => write!(f, "reads volatile byte {offset} of `{global}`"),
            Self::Write(Place { global, offset }, byte) => {
                write!(f, "writes {byte} to volatile byte {offset} of `{global}`")
            }
            Self::DebugTrap => f.write_str("stops in the debugger"),
        }
    }
}
