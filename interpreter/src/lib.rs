//! The interpreter, which is the definition of what a graph means.
//!
//! On its first call a function is *translated*. Its nodes are put in order (`order`), each data node gets cells in the
//! function's frame (`code`), and each node becomes a step (`steps`). A cell holds 64 bits and the mask of those that
//! are unspecified. An inner loop runs the common steps on cells and memory alone (`quick`). For any other step, and
//! for one that meets a fault, it hands over to the outer loop, which looks at the graph (`execute`).
//!
//! Calls keep their frames on an explicit stack, so a program's recursion does not use the host's.
//!
//! An address is a `u64` on every target.

mod assembly;
mod atomics;
mod calls;
mod cell;
mod changes;
mod choices;
mod classes;
mod code;
mod counts;
mod effects;
mod execute;
mod float;
mod image;
mod libc;
mod library;
mod memory;
mod no_alias;
mod objects;
mod observation;
mod options;
mod order;
mod pure;
mod quick;
mod steps;
mod stop;
mod transcendental;
mod undecided;
mod unwind;
mod va_list;
mod value;
mod variadic;

use std::any::{Any, TypeId};
use std::fmt;
use std::rc::Rc;

use firth_irgraph::{Entity, Program};
use rustc_hash::FxHashMap;

use self::calls::Frame;
use self::cell::Cell;
pub use self::changes::ChangedBlocks;
use self::code::Code;
pub use self::counts::Counts;
use self::image::Image;
pub use self::library::Library;
pub use self::memory::Memory;
use self::objects::StackObject;
pub use self::observation::{Event, Probe};
pub use self::options::Options;
pub use self::stop::{Exception, Halt, Limit, Site, Stop};
use self::unwind::Landing;
pub use self::va_list::VaCursor;
pub use self::value::Value;

type Observer<'p> = Box<dyn FnMut(&Probe<'_>) + 'p>;

/// A function that has been called.
struct Function<'p> {
    code: Rc<Code<'p>>,
    calls: u64,
    edge_counts: Vec<u64>,
}

/// Runs a verified program on any host, and reports undefined behaviour with its node and source line.
///
/// ```
/// use firth_irgraph::{Builder, Mode, Program, Sign, Signature};
/// use firth_interpreter::{Interpreter, Library, Options, Stop, Value};
///
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("ratio", Signature::new([int, int], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let (left, right) = (b.parameter(0), b.parameter(1));
/// let quotient = b.div(Sign::Signed, left, right);
/// b.ret(Some(quotient));
/// program.set_graph(b.finish());
///
/// let library = Library::empty();
/// let mut interpreter = Interpreter::new(&program, &library, Options::default())?;
/// let int = |value| Value::int(Mode::I32, value);
/// assert_eq!(interpreter.run(function, &[int(-7), int(2)])?, Some(int(-3)));
/// assert!(matches!(interpreter.run(function, &[int(1), int(0)]).unwrap_err().stop, Stop::Undefined(_)));
/// # Ok::<(), firth_interpreter::Halt>(())
/// ```
pub struct Interpreter<'p> {
    image: Image<'p>,
    library: &'p Library,
    options: Options,
    memory: Memory,
    functions: Vec<Function<'p>>,
    function_index: FxHashMap<Entity, usize>,
    frames: Vec<Frame<'p>>,
    /// The cells of all frames.
    cells: Vec<Cell>,
    in_transit: Vec<Cell>,
    /// The objects that belong to frames, oldest first.
    stack_objects: Vec<StackObject>,
    /// Where the bytes at null are kept for the functions to which null is valid, once one has accessed them.
    null_page: Option<u64>,
    steps_left: u64,
    /// How many library functions are waiting for a call back into the program.
    nesting: usize,
    /// The exceptions that a landing pad has received, by address, for `Resume`.
    landed: FxHashMap<u64, Landing>,
    dispatch: classes::Dispatch,
    /// Where the run stopped, until `run` reports it.
    backtrace: Vec<Site>,
    events: Vec<Event>,
    observer: Option<Observer<'p>>,
    states: FxHashMap<TypeId, Box<dyn Any>>,
}

impl<'p> Interpreter<'p> {
    /// Loads a program: gives its globals their addresses and first values.
    ///
    /// It fails if they do not fit, or if pointers have fewer than 32 bits.
    /// Running a program that does not verify may panic.
    pub fn new(program: &'p Program, library: &'p Library, options: Options) -> Result<Self, Halt> {
        let mut memory = Memory::new(program, &options);
        Ok(Self {
            image: Image::load(program, library, &mut memory)?,
            library,
            steps_left: options.max_steps,
            options,
            memory,
            functions: Vec::new(),
            function_index: FxHashMap::default(),
            frames: Vec::new(),
            cells: Vec::new(),
            in_transit: Vec::new(),
            stack_objects: Vec::new(),
            null_page: None,
            nesting: 0,
            landed: FxHashMap::default(),
            dispatch: classes::Dispatch::default(),
            backtrace: Vec::new(),
            events: Vec::new(),
            observer: None,
            states: FxHashMap::default(),
        })
    }

    /// Has every data node shown to `observer` each time that it is executed. Panics after the first run.
    pub fn observe(&mut self, observer: impl FnMut(&Probe<'_>) + 'p) {
        assert!(self.functions.is_empty(), "the program has already run");
        self.observer = Some(Box::new(observer));
    }

    /// Calls a function. Memory, events, counts and the steps left carry over from earlier runs.
    pub fn run(&mut self, function: Entity, arguments: &[Value]) -> Result<Option<Value>, Halt> {
        self.call(self.address(function), arguments).map_err(|stop| self.halt(stop))
    }

    /// Ends a run, and says where it stopped.
    pub(crate) fn halt(&mut self, stop: Stop) -> Halt {
        Halt { stop, backtrace: std::mem::take(&mut self.backtrace) }
    }

    /// Puts everything back as it was after loading, but keeps the translated functions and the observer.
    pub fn reset(&mut self) {
        self.memory = Memory::new(self.program(), &self.options);
        self.null_page = None;
        let image =
            Image::load(self.image.program, self.library, &mut self.memory).expect("it was loaded before");
        // Other options may have moved the globals, whose addresses are part of the translated functions.
        if !image.lies_as(&self.image) {
            self.image = image;
            self.functions.clear();
            self.function_index.clear();
        }
        self.steps_left = self.options.max_steps;
        for function in &mut self.functions {
            function.calls = 0;
            function.edge_counts.fill(0);
        }
        self.events.clear();
        self.landed.clear();
        self.states.clear();
    }

    /// As [`reset`](Self::reset), and takes other limits and choices. The options that decide how functions are
    /// translated stay as they were: `shuffle`, `follow_placement`, `check_alias_tags` and `check_no_alias`.
    pub fn reset_with(&mut self, options: Options) {
        let Options { shuffle, follow_placement, check_alias_tags, check_no_alias, .. } = self.options;
        self.options = Options { shuffle, follow_placement, check_alias_tags, check_no_alias, ..options };
        self.reset();
    }

    /// The program.
    pub fn program(&self) -> &'p Program {
        self.image.program
    }

    /// The program's memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The program's memory, to write or allocate in.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// The address of a function, global or alias. It is null for any other entity, and for a weak one that is absent.
    pub fn address(&self, entity: Entity) -> u64 {
        self.image.address(entity)
    }

    /// The function or global that an address is in, or just past, and the offset within it.
    pub fn entity_at(&self, address: u64) -> Option<(Entity, u64)> {
        let (&start, loaded) = self.image.entities.range(..=address).next_back()?;
        let offset = address - start;
        (offset <= loaded.size).then_some((loaded.entity, offset))
    }

    /// What has been executed so far.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.functions.iter().for_each(|function| counts.add(function));
        counts
    }

    /// What has happened so far, if [`Options::record_events`] is on.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// This run's one value of a type, in which library functions keep what they need between calls.
    pub fn state<T: Default + 'static>(&mut self) -> &mut T {
        let state = self.states.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        state.downcast_mut().expect("it is stored under its own type")
    }

    pub(crate) fn existing_state<T: 'static>(&self) -> Option<&T> {
        self.states.get(&TypeId::of::<T>())?.downcast_ref()
    }

    fn record(&mut self, event: impl FnOnce() -> Event) {
        if self.options.record_events {
            self.events.push(event());
        }
    }
}

impl fmt::Debug for Interpreter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interpreter")
            .field("options", &self.options)
            .field("depth", &self.frames.len())
            .finish_non_exhaustive()
    }
}
