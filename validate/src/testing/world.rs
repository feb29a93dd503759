//! What lies around a running function: the scenario's objects in memory, and the callees that do not really run.

use firth_interpreter::{Event, Interpreter, Stop, Value};
use firth_irgraph::{MemoryEffect, Mode, Name, Scalar};

use super::behaviour::{Bytes, Observation, Seen, Snapshot};
use super::invent::Inventing;
use super::scenario::{Datum, Place, Question, Region, Scenario};

/// Objects are aligned to this, which is more than an access is likely to ask.
const OBJECT_ALIGN: u64 = 64;
/// Memory is compared at so many calls of a run. Later ones are compared by their arguments alone.
const MAX_SNAPSHOTS: usize = 16;
/// So many bytes on the stack are compared where an argument points there.
const MAX_STACK_BYTES: u64 = 64;

/// What the attributes of a function that does not really run allow it to do.
pub(super) struct Callee {
    pub name: Name,
    pub memory: MemoryEffect,
    /// It only computes its result, so that calling it is no event.
    pub is_pure: bool,
    pub may_exit: bool,
    pub never_returns: bool,
    /// For each parameter, whether the callee gets a copy of what it points to.
    pub copied_arguments: Vec<bool>,
}

/// The state of one run. It lives in the interpreter, where the library's routines find it.
#[derive(Default)]
pub(super) struct World {
    pub scenario: Scenario,
    /// The address of offset 0 of each object.
    pub origins: Vec<u64>,
    /// The globals that are compared, with their addresses and sizes.
    pub globals: Vec<(Name, u64, u64)>,
    /// Set while the scenario is still being made up.
    pub inventing: Option<Box<Inventing>>,
    pub observations: Vec<Observation>,
    /// The callee of the call with so many events before it ends the program.
    pub exit_at: Option<usize>,
    calls: usize,
    /// How many of the interpreter's events have been looked at.
    events_seen: usize,
}

impl World {
    /// Gives a run of the interpreter its world, with the objects that the scenario has so far.
    pub fn enter(
        interpreter: &mut Interpreter,
        scenario: Scenario,
        compared: &[&[Name]],
    ) -> Result<Self, Stop> {
        let mut world = Self { scenario, ..Self::default() };
        let program = interpreter.program();
        for name in compared.iter().copied().flatten() {
            let entity = program.find(name).expect("both programs have the compared globals");
            let size = program.types().layout(program.entity(entity).ty).map_or(0, |layout| layout.size);
            world.globals.push((name.clone(), interpreter.address(entity), size));
        }
        for object in 0..world.scenario.objects.len() {
            world.allocate(interpreter, object)?;
            let extent = world.scenario.objects[object].extent.clone();
            let filler: Vec<u8> =
                extent.clone().map(|offset| world.scenario.filler_byte(object, offset)).collect();
            interpreter
                .memory_mut()
                .write(world.origins[object].wrapping_add_signed(extent.start), &filler)?;
        }
        for (place, datum) in &world.scenario.contents {
            let (address, value) = (world.address(interpreter, place), world.value(interpreter, datum));
            interpreter.memory_mut().store(address, &value)?;
        }
        Ok(world)
    }

    /// Makes room for an object of the scenario. Its offset 0 is aligned, wherever it begins.
    pub fn allocate(&mut self, interpreter: &mut Interpreter, object: usize) -> Result<(), Stop> {
        let extent = &self.scenario.objects[object].extent;
        debug_assert!(extent.start % OBJECT_ALIGN as i64 == 0);
        let start = interpreter.memory_mut().allocate((extent.end - extent.start) as u64, OBJECT_ALIGN)?;
        self.origins.push(start.wrapping_add_signed(-extent.start));
        Ok(())
    }

    /// The greatest offset at which an object that has bytes at this one can begin.
    pub fn aligned_start(offset: i64) -> i64 {
        offset - offset.rem_euclid(OBJECT_ALIGN as i64)
    }

    pub fn address(&self, interpreter: &Interpreter, place: &Place) -> u64 {
        let origin = match &place.region {
            Region::Object(object) => self.origins[*object],
            Region::Entity(name) => {
                interpreter.program().find(name).map_or(0, |entity| interpreter.address(entity))
            }
        };
        origin.wrapping_add_signed(place.offset)
    }

    /// The place of an address in or just past an object or entity. There is none for one on the stack.
    pub fn place(&self, interpreter: &Interpreter, address: u64) -> Option<Place> {
        let object = self.origins.iter().zip(&self.scenario.objects).position(|(&origin, object)| {
            (object.extent.start..=object.extent.end).contains(&(address.wrapping_sub(origin) as i64))
        });
        if let Some(object) = object {
            return Some(Place {
                region: Region::Object(object),
                offset: address.wrapping_sub(self.origins[object]) as i64,
            });
        }
        let (entity, offset) = interpreter.entity_at(address)?;
        Some(Place {
            region: Region::Entity(interpreter.program().name(entity).clone()),
            offset: offset as i64,
        })
    }

    pub fn value(&self, interpreter: &Interpreter, datum: &Datum) -> Value {
        match datum {
            Datum::Bits(bits) => bits.clone().into(),
            Datum::Address(place) => Value::pointer(self.address(interpreter, place)),
        }
    }

    /// A value as it is compared.
    pub fn see(&self, interpreter: &Interpreter, value: &Value) -> Seen {
        match value.to_u64().filter(|&address| value.mode() == Mode::Ptr && address != 0) {
            Some(address) => match self.place(interpreter, address) {
                Some(place) => Seen::Place(place),
                None if interpreter.memory().read_masked(address, 1).is_ok() => {
                    Seen::Stack(stack_bytes(interpreter, address))
                }
                None => Seen::Stray,
            },
            None => Seen::Bits(value.clone()),
        }
    }

    /// The contents of all objects and compared globals.
    pub fn snapshot(&self, interpreter: &Interpreter) -> Snapshot {
        let mut snapshot = Snapshot::default();
        let mut add = |place: Place, address: u64, size: u64| {
            // The function may have freed it.
            let (bits, masks) = interpreter.memory().read_masked(address, size).unwrap_or_default();
            snapshot.regions.push((place, address, Bytes { bits: bits.into(), masks: masks.into() }));
        };
        for (object, (origin, data)) in self.origins.iter().zip(&self.scenario.objects).enumerate() {
            let place = Place { region: Region::Object(object), offset: data.extent.start };
            add(
                place,
                origin.wrapping_add_signed(data.extent.start),
                (data.extent.end - data.extent.start) as u64,
            );
        }
        for (name, address, size) in &self.globals {
            add(Place { region: Region::Entity(name.clone()), offset: 0 }, *address, *size);
        }
        snapshot
    }

    /// Notes the volatile accesses since the last call. Returns the arguments of the latest call of the library.
    pub fn catch_up(&mut self, interpreter: &Interpreter) -> Vec<Value> {
        let mut arguments = Vec::new();
        for event in &interpreter.events()[self.events_seen..] {
            let (address, value, is_write) = match event {
                Event::Call(_, passed) => {
                    arguments.clone_from(passed);
                    continue;
                }
                Event::Read(address, value) => (*address, value, false),
                Event::Write(address, value) => (*address, value, true),
                _ => continue,
            };
            // A lowering may split an access, so it counts byte by byte. An address may differ from run to run.
            for (index, byte) in (0..).zip(value.bytes()) {
                let written = (is_write && value.mode() != Mode::Ptr).then_some(byte);
                self.observations.push(Observation::Volatile {
                    place: self.place(interpreter, address + index),
                    is_write,
                    written,
                });
            }
        }
        self.events_seen = interpreter.events().len();
        arguments
    }

    fn answer(&mut self, interpreter: &mut Interpreter, callee: &Callee) -> Result<Option<Value>, Stop> {
        let arguments = self.catch_up(interpreter);
        let question =
            if callee.is_pure { Question::Pure(callee.name.clone()) } else { Question::Event(self.calls) };
        if !callee.is_pure {
            let sees_memory = callee.memory != MemoryEffect::None && self.inventing.is_none();
            let mut seen: Vec<Seen> =
                arguments.iter().map(|argument| self.see(interpreter, argument)).collect();
            if !sees_memory {
                seen.iter_mut()
                    .filter(|argument| matches!(argument, Seen::Stack(_)))
                    .for_each(|argument| *argument = Seen::Stray);
            }
            let memory = (sees_memory && self.calls < MAX_SNAPSHOTS).then(|| self.snapshot(interpreter));
            self.observations.push(Observation::Call {
                callee: callee.name.clone(),
                arguments: seen,
                memory,
                may_exit: callee.may_exit,
            });
            if callee.never_returns || self.exit_at == Some(self.calls) {
                return Err(Stop::Exit(0));
            }
            self.calls += 1;
        }
        if callee.memory == MemoryEffect::Write {
            self.scribble(interpreter, callee, &arguments);
        }
        self.invent_answer(interpreter, &question)?;
        let zero = Datum::Bits(Scalar::zero(Mode::Int(128)));
        Ok(Some(self.value(interpreter, self.scenario.answers.get(&question).unwrap_or(&zero))))
    }

    /// Writes what a callee may: a small number where an argument points to the stack, and perhaps the contents.
    fn scribble(&mut self, interpreter: &mut Interpreter, callee: &Callee, arguments: &[Value]) {
        for (position, argument) in arguments.iter().enumerate() {
            let is_copied = callee.copied_arguments.get(position).is_none_or(|&is_copied| is_copied);
            if let (Seen::Stack(bytes), Some(address), false) =
                (self.see(interpreter, argument), argument.to_u64(), is_copied)
            {
                // A first word that looks like an address is left alone, so that the run can go on.
                let word = bytes.bits.len().min(4);
                if bytes.bits[1..word].iter().all(|&byte| byte == 0) {
                    _ = interpreter.memory_mut().write(address, &[bytes.bits[0] ^ 1, 0, 0, 0][..word]);
                }
            }
        }
        if !self.scenario.callees_write {
            return;
        }
        for (place, datum) in &self.scenario.contents {
            let is_exclusive =
                matches!(place.region, Region::Object(object) if self.scenario.objects[object].is_exclusive);
            let address = self.address(interpreter, place);
            if let (Ok(&[byte]), true) =
                (interpreter.memory().read(address, 1), datum.mode().is_int() && !is_exclusive)
            {
                _ = interpreter.memory_mut().write(address, &[byte ^ 1]);
            }
        }
    }
}

/// The bytes from an address on the stack to the end of its object, up to a limit.
fn stack_bytes(interpreter: &Interpreter, address: u64) -> Bytes {
    let longest =
        (1..=MAX_STACK_BYTES).rev().find_map(|size| interpreter.memory().read_masked(address, size).ok());
    let (bits, masks) = longest.unwrap_or_default();
    Bytes { bits: bits.into(), masks: masks.into() }
}

/// Has `work` done on the run's world, which meanwhile is outside the interpreter.
pub(super) fn with_world<T>(
    interpreter: &mut Interpreter,
    work: impl FnOnce(&mut World, &mut Interpreter) -> T,
) -> T {
    let mut world = std::mem::take(interpreter.state::<World>());
    let result = work(&mut world, interpreter);
    *interpreter.state::<World>() = world;
    result
}

/// The library's routine for a callee that does not really run.
pub(super) fn answer_call(interpreter: &mut Interpreter, callee: &Callee) -> Result<Option<Value>, Stop> {
    with_world(interpreter, |world, interpreter| world.answer(interpreter, callee))
}
