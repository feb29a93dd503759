//! Function effects: what a call may do besides giving its result.
//!
//! Each graph is summarised on its own, in parallel. The summaries are then joined bottom-up over the call graph's
//! components, whose members share their effects. A function's attributes are believed, and they are all that is
//! known of one whose definition the linker may exchange: even an equivalent body may have been refined otherwise.

use firth_irgraph::{Clause, Declarations, Entity, Function, Graph, MemoryEffect, Node, Op, Program, Region};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::alias::is_read_only;
use crate::{CallGraph, Cfg, Footprint};

/// What is certain of every defined run of a function or a call. The default promises nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effects {
    /// What it may do to memory, apart from its own frame and read-only globals. Whatever else can be observed,
    /// such as a volatile access or an allocation, counts as a write.
    pub memory: MemoryEffect,
    /// It never throws.
    pub no_unwind: bool,
    /// It always returns or throws.
    pub will_return: bool,
    /// It never returns. It may still throw.
    pub no_return: bool,
}

impl Effects {
    const HARMLESS: Self =
        Self { memory: MemoryEffect::None, no_unwind: true, will_return: true, no_return: false };

    /// What the attributes of a function say. Of an alias nothing is known.
    pub fn declared(declarations: &Declarations, function: Entity) -> Self {
        let of = |&Function { memory, no_unwind, will_return, returns_twice, .. }: &Function| Self {
            memory: if returns_twice { MemoryEffect::Write } else { memory },
            no_unwind,
            will_return,
            no_return: declarations.signature(function).no_return,
        };
        declarations.entity(function).as_function().map_or(Self::default(), of)
    }

    /// What the attributes of a `Call` and of its callees say. Of any other node nothing is known.
    pub fn of_call(declarations: &Declarations, graph: &Graph, call: Node) -> Self {
        Self::at_site(declarations, graph, call, |callee| Self::declared(declarations, callee))
    }

    fn at_site(declarations: &Declarations, graph: &Graph, call: Node, of: impl Fn(Entity) -> Self) -> Self {
        let Op::Call(site) = graph.op(call) else { return Self::default() };
        let mut effects = match (graph.direct_callee(call), &site.callees) {
            (Some(callee), _) => of(callee),
            (None, Some(callees)) => {
                callees.iter().map(|&it| of(it)).reduce(Self::either).unwrap_or_default()
            }
            (None, None) => Self::default(),
        };
        let copies_an_argument = || {
            let signature = declarations.types().signature(site.signature);
            signature.is_some_and(|it| it.parameters.iter().any(|parameter| parameter.by_value.is_some()))
        };
        if site.returns_twice {
            effects.memory = MemoryEffect::Write;
        } else if effects.memory == MemoryEffect::None && copies_an_argument() {
            effects.memory = MemoryEffect::Read;
        }
        effects.no_unwind |= site.no_unwind;
        effects
    }

    /// Whether a call can be left out if nothing uses its result.
    pub fn is_removable(self) -> bool {
        self.memory < MemoryEffect::Write && self.no_unwind && self.will_return
    }

    /// What is certain if one of the two is.
    fn either(self, other: Self) -> Self {
        Self {
            memory: self.memory.max(other.memory),
            no_unwind: self.no_unwind && other.no_unwind,
            will_return: self.will_return && other.will_return,
            no_return: self.no_return && other.no_return,
        }
    }

    /// What is certain if both are.
    fn both(self, other: Self) -> Self {
        Self {
            memory: self.memory.min(other.memory),
            no_unwind: self.no_unwind || other.no_unwind,
            will_return: self.will_return || other.will_return,
            no_return: self.no_return || other.no_return,
        }
    }
}

/// The [`Effects`] of each function of a program.
///
/// ```
/// use firth_analysis::{CallGraph, FunctionEffects};
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @caller: fn(), linkage internal {
///      block %entry
///        (memory %before) = Start
///        (memory %after) = Call(signature fn()) %before, @leaf
///        Return %after
///      }
///      function @leaf: fn(), linkage internal {
///      block %entry
///        (memory %memory) = Start
///        Return %memory
///      }",
/// )?;
/// let effects = FunctionEffects::new(&program, &CallGraph::new(&program));
/// assert!(effects.of(program.find("caller").unwrap()).is_removable());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct FunctionEffects {
    effects: FxHashMap<Entity, Effects>,
}

impl FunctionEffects {
    /// The effects as they are now. Panics unless the call graph is of this program's functions.
    pub fn new(program: &Program, call_graph: &CallGraph) -> Self {
        let functions = call_graph.functions();
        let summarise = |&function: &Entity| {
            let data = program.entity(function);
            let may_be_studied = data.is_exact() && !data.as_function()?.no_optimise;
            let graph = program.graph(function).filter(|_| may_be_studied)?;
            Some(Summary::new(program, graph))
        };
        let summaries: Vec<Option<Summary>> = functions.par_iter().map(summarise).collect();
        let declared = |&function: &Entity| (function, Effects::declared(program, function));
        let mut this = Self { effects: functions.iter().map(declared).collect() };
        for component in call_graph.sccs() {
            let summary = |function| summaries[call_graph.index(function)].as_ref();
            // A call within the component adds nothing that its callee's own summary does not.
            let of = |callee| {
                let is_within = this.effects.contains_key(&callee)
                    && call_graph.scc_index(callee) == call_graph.scc_index(component[0])
                    && summary(callee).is_some();
                if is_within { Effects { will_return: false, ..Effects::HARMLESS } } else { this.of(callee) }
            };
            let members = || component.iter().filter_map(|&function| summary(function));
            let shared =
                members().map(|it| it.with_calls(program, of)).fold(Effects::HARMLESS, Effects::either);
            for member in members() {
                let found = Effects { no_return: this.never_returns(member.graph), ..shared };
                this.effects.entry(member.graph.function()).and_modify(|known| *known = known.both(found));
            }
        }
        this
    }

    /// The effects of a function. Of any other entity nothing is known.
    pub fn of(&self, function: Entity) -> Effects {
        self.effects.get(&function).copied().unwrap_or_default()
    }

    /// Whether each `Return` has a call before it in its block that does not come back.
    fn never_returns(&self, graph: &Graph) -> bool {
        let stops = |node| graph.direct_callee(node).is_some_and(|callee| self.of(callee).no_return);
        let mut returns =
            graph.inputs(graph.end_block()).iter().filter(|&&exit| *graph.op(exit) == Op::Return);
        returns.all(|&exit| graph.body(graph.block_of(exit)).any(stops))
    }
}

/// What a graph does apart from its calls, and those.
struct Summary<'a> {
    graph: &'a Graph,
    own: Effects,
    calls: Vec<Node>,
}

impl<'a> Summary<'a> {
    fn new(declarations: &Declarations, graph: &'a Graph) -> Self {
        let (mut own, mut calls) = (Effects::HARMLESS, Vec::new());
        for node in graph.nodes() {
            match graph.op(node) {
                Op::Call(_) => calls.push(node),
                Op::Raise | Op::Resume => own.no_unwind = false,
                Op::Trap | Op::DebugTrap | Op::Asm(_) => own.will_return = false,
                Op::Load(access) | Op::Store(access) if access.volatile => own.will_return = false,
                Op::CopyMemory(access) | Op::FillMemory(access) if access.volatile => own.will_return = false,
                _ => {}
            }
            if own.memory < MemoryEffect::Write {
                own.memory = own.memory.max(memory_effect(declarations, graph, node));
            }
        }
        own.will_return = own.will_return && !has_loop(graph);
        Self { graph, own, calls }
    }

    fn with_calls(&self, declarations: &Declarations, of: impl Fn(Entity) -> Effects + Copy) -> Effects {
        let seen_from_outside = |&call: &Node| {
            let mut effects = Effects::at_site(declarations, self.graph, call, of);
            effects.no_unwind = effects.no_unwind || catches_everything(self.graph, call);
            effects
        };
        self.calls.iter().map(seen_from_outside).fold(self.own, Effects::either)
    }
}

/// A cleanup does not count: the unwinder runs it only if it has found a handler further up.
fn catches_everything(graph: &Graph, call: Node) -> bool {
    let Op::Call(site) = graph.op(call) else { return false };
    site.clauses.as_ref().is_some_and(|clauses| clauses.contains(&Clause::Catch(None)))
        && graph.has_exception_edge(call)
}

fn has_loop(graph: &Graph) -> bool {
    let cfg = Cfg::new(graph);
    cfg.ids().any(|block| cfg.successors(block).iter().any(|&successor| successor <= block))
}

/// What a node does to the memory that callers see, leaving aside what it calls.
fn memory_effect(declarations: &Declarations, graph: &Graph, node: Node) -> MemoryEffect {
    let through = |position, effect| {
        let root = Footprint::new(graph, graph.input(node, position), None).root;
        let is_unseen = |root| match *graph.op(graph.skip_proj(root)) {
            Op::Slot(_) => true,
            Op::Alloc(storage) => storage.region == Region::Stack,
            _ => is_read_only(declarations, graph, root),
        };
        if root.is_some_and(is_unseen) { MemoryEffect::None } else { effect }
    };
    match graph.op(node) {
        Op::Load(access) if access.is_plain() => through(1, MemoryEffect::Read),
        Op::Store(access) if access.is_plain() => through(1, MemoryEffect::Write),
        Op::FillMemory(access) if !access.volatile => through(1, MemoryEffect::Write),
        Op::CopyMemory(access) if !access.volatile => {
            through(1, MemoryEffect::Write).max(through(2, MemoryEffect::Read))
        }
        Op::SelMethod(_) | Op::InstOf(_) | Op::Cast(_) => MemoryEffect::Read,
        Op::Alloc(storage) if storage.region == Region::Stack => MemoryEffect::None,
        Op::Start | Op::End | Op::Call(_) | Op::Prefetch => MemoryEffect::None,
        Op::LifetimeStart | Op::LifetimeEnd | Op::StackSave | Op::StackRestore => MemoryEffect::None,
        // The first two differ from call to call, and the others use the unwinder's state.
        Op::FrameAddress | Op::ReturnAddress | Op::Raise | Op::Resume => MemoryEffect::Write,
        op if op.has_effect() => MemoryEffect::Write,
        _ => MemoryEffect::None,
    }
}
