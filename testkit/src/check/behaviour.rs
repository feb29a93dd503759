//! What can be observed of a run, in terms that do not depend on where things lie in memory.
//!
//! Volatile accesses count byte by byte, because the lowerings split those that are wider than a word.

use std::fmt;

use firth_irgraph::{Entity, Linkage, Name, Program, Scalar};

use crate::generate::STRING_FUNCTIONS;
use firth_interpreter::{Event, Interpreter, Stop, Value};

/// The calls that the lowerings add to a program, apart from those of the C++ runtime.
const ALLOCATOR: [&[u8]; 2] = [b"calloc", b"free"];
/// Their arguments are addresses, and what they do shows in where the program goes on.
const LONG_JUMPS: [&[u8]; 2] = [b"_setjmp", b"_longjmp"];
const CXX_RUNTIME: &[u8] = b"__cxa_";

#[derive(Clone, Debug)]
pub(crate) enum Ending {
    Returns(Option<Value>),
    Aborts,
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
    /// Runs a function from the program's first state. The interpreter must record events.
    pub fn of(interpreter: &mut Interpreter, entry: Entity, arguments: &[Scalar]) -> Self {
        interpreter.reset();
        let arguments: Vec<Value> = arguments.iter().cloned().map(Value::from).collect();
        let ending = match interpreter.run(entry, &arguments) {
            Ok(result) => Ending::Returns(result),
            Err(halt) if halt.stop == Stop::Abort => Ending::Aborts,
            Err(halt) => Ending::Fails(halt.to_string()),
        };
        let program = interpreter.program();
        let content = |global| {
            let read =
                interpreter.memory().read_masked(interpreter.address(global), size_of(program, global));
            let (bytes, masks) = read.unwrap_or_default();
            Content { name: program.name(global).clone(), bytes: bytes.into(), masks: masks.into() }
        };
        Self {
            ending,
            effects: effects(interpreter),
            globals: external_globals(program).map(content).collect(),
        }
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.ending, Ending::Fails(_))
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
        if !self.ending.allows(&new.ending) {
            return Some(endings());
        }
        for old in &self.globals {
            match new.globals.iter().find(|new| new.name == old.name) {
                Some(new) if old.allows(new) => {}
                Some(new) => return Some([old.to_string(), new.to_string()]),
                None => return Some([old.to_string(), format!("has no `{}`", old.name)]),
            }
        }
        None
    }

    fn describe_effect(&self, index: usize) -> String {
        match self.effects.get(index) {
            Some(effect) => format!("{effect} as effect {}, and {}", index + 1, self.ending),
            None => format!("has no effect {}, and {}", index + 1, self.ending),
        }
    }
}

/// Whether a call of this function is an effect of its own. The others show in results and in memory.
fn is_observable(function: &Name) -> bool {
    let name = function.as_bytes();
    let is_string_function = STRING_FUNCTIONS.iter().any(|known| known.as_bytes() == name);
    !(is_string_function
        || ALLOCATOR.contains(&name)
        || LONG_JUMPS.contains(&name)
        || name.starts_with(CXX_RUNTIME))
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
            Event::Call(name, arguments) if is_observable(name) => {
                effects.push(Effect::Call(name.clone(), arguments.clone()));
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
    fn allows(&self, new: &Self) -> bool {
        let agrees = |at: usize| (self.bytes[at] ^ new.bytes[at] | new.masks[at]) & !self.masks[at] == 0;
        self.bytes.len() == new.bytes.len() && (0..self.bytes.len()).all(agrees)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returns(Some(value)) => write!(f, "returns {value}"),
            Self::Returns(None) => f.write_str("returns"),
            Self::Aborts => f.write_str("aborts"),
            Self::Fails(why) => write!(f, "stops: {why}"),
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

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "leaves `{}` as", self.name)?;
        self.bytes.iter().zip(&self.masks).try_for_each(|(byte, &mask)| match mask {
            0 => write!(f, " {byte:02x}"),
            _ => f.write_str(" ??"),
        })
    }
}
