//! Function effects: what a call may do besides giving its result. These are LLVM's `memory(...)`, `nounwind`,
//! `willreturn` and `noreturn`.
//!
//! 1. Each graph is summarised on its own, in parallel, as if its calls did nothing.
//! 2. The summaries are joined bottom-up over the call graph's strongly connected components. The members of a
//!    component can all reach one another, so they share their effects, and no iteration is needed.
//!
//! A function's attributes are believed. They are all that is known of one that asks not to be optimised, or whose
//! definition the linker may exchange: even an equivalent body may have been refined otherwise.

use firth_irgraph::{CallSite, Clause, Declarations, Entity, Graph, MemoryEffect, Node, Op, Program, Region};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::alias::is_read_only;
use crate::{Advice, Analyses, Analysis, CallEffects, CallGraph, Cfg, Footprint, Inductions, Loops};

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
        let Some(attributes) = declarations.entity(function).as_function() else { return Self::default() };
        Self {
            memory: if attributes.returns_twice { MemoryEffect::Write } else { attributes.memory },
            no_unwind: attributes.no_unwind,
            will_return: attributes.will_return,
            no_return: declarations.signature(function).no_return,
        }
    }

    /// What the attributes of a `Call` and of its callees say. Of any other node nothing is known.
    ///
    /// A pass asks [`CallEffects`] instead, which also consults oracles.
    pub fn of_call(declarations: &Declarations, graph: &Graph, call: Node) -> Self {
        Self::at_site(declarations, graph, call, |callee| Self::declared(declarations, callee))
    }

    /// The effects of a call, where `of` gives those of each function that it may call.
    fn at_site(declarations: &Declarations, graph: &Graph, call: Node, of: impl Fn(Entity) -> Self) -> Self {
        let Op::Call(site) = graph.op(call) else { return Self::default() };
        let effects = match (graph.direct_callee(call), &site.callees) {
            (Some(callee), _) => of(callee),
            (None, Some(callees)) => {
                callees.iter().map(|&it| of(it)).reduce(Self::either).unwrap_or_default()
            }
            (None, None) => Self::default(),
        };
        effects.with_those_of_site(declarations, site)
    }

    /// A callee's effects, with what the call itself does and promises.
    pub(crate) fn with_those_of_site(mut self, declarations: &Declarations, site: &CallSite) -> Self {
        if site.returns_twice {
            self.memory = MemoryEffect::Write;
        } else if self.memory == MemoryEffect::None && copies_an_argument(declarations, site) {
            self.memory = MemoryEffect::Read;
        }
        self.no_unwind |= site.no_unwind;
        self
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
    pub(crate) fn both(self, other: Self) -> Self {
        Self {
            memory: self.memory.min(other.memory),
            no_unwind: self.no_unwind || other.no_unwind,
            will_return: self.will_return || other.will_return,
            no_return: self.no_return || other.no_return,
        }
    }
}

/// Whether the call itself reads memory, in order to pass an object by value.
fn copies_an_argument(declarations: &Declarations, site: &CallSite) -> bool {
    let signature = declarations.types().signature(site.signature);
    signature.is_some_and(|it| it.parameters.iter().any(|parameter| parameter.by_value.is_some()))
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
        Self::with_advice(program, call_graph, &Advice::default())
    }

    /// As [`new`](Self::new), with what oracles say of the calls in each function.
    pub fn with_advice(program: &Program, call_graph: &CallGraph, advice: &Advice) -> Self {
        let functions = call_graph.functions();
        let summaries: Vec<Option<Summary>> =
            functions.par_iter().map(|&function| Summary::of(program, function, advice)).collect();
        let declared = functions.iter().map(|&function| (function, Effects::declared(program, function)));
        let mut this = Self { effects: declared.collect() };
        for component in call_graph.sccs() {
            this.add_component(program, call_graph, &summaries, component);
        }
        this
    }

    /// Finds the effects of a component. Those of all the others that it calls must be known.
    fn add_component(
        &mut self,
        program: &Program,
        call_graph: &CallGraph,
        summaries: &[Option<Summary>],
        component: &[Entity],
    ) {
        let members = component.iter().filter_map(|&function| summaries[call_graph.index(function)].as_ref());
        let mut shared = Effects::HARMLESS;
        for member in members.clone() {
            let effects = member.with_calls(program, |callee| {
                // A callee may also be an alias, which the call graph does not have.
                let is_member = self.effects.contains_key(&callee)
                    && call_graph.scc_index(callee) == call_graph.scc_index(component[0])
                    && summaries[call_graph.index(callee)].is_some();
                // A call of a member adds nothing to that member's own summary, except that recursion may not end.
                if is_member { Effects { will_return: false, ..Effects::HARMLESS } } else { self.of(callee) }
            });
            shared = shared.either(effects);
        }
        for member in members {
            let function = member.graph.function();
            let found = Effects { no_return: self.never_returns(member.graph), ..shared };
            self.effects.insert(function, self.of(function).both(found));
        }
    }

    /// The effects of a function. Of any other entity nothing is known.
    pub fn of(&self, function: Entity) -> Effects {
        self.effects.get(&function).copied().unwrap_or_default()
    }

    /// Whether each `Return` has a call before it in its block that does not come back.
    fn never_returns(&self, graph: &Graph) -> bool {
        let mut returns =
            graph.inputs(graph.end_block()).iter().filter(|&&exit| *graph.op(exit) == Op::Return);
        returns.all(|&exit| {
            let mut callees = graph.body(graph.block_of(exit)).filter_map(|node| graph.direct_callee(node));
            callees.any(|callee| self.of(callee).no_return)
        })
    }
}

/// What a graph does apart from its calls, and those.
struct Summary<'a> {
    graph: &'a Graph,
    own: Effects,
    calls: Vec<Node>,
    call_effects: CallEffects,
}

impl<'a> Summary<'a> {
    /// The summary of a function, if it has a body that facts may be taken from.
    fn of(program: &'a Program, function: Entity, advice: &Advice) -> Option<Self> {
        let data = program.entity(function);
        if !data.is_exact() || data.as_function()?.no_optimise {
            return None;
        }
        let graph = program.graph(function)?;
        let mut own = Effects::HARMLESS;
        let mut calls = Vec::new();
        for node in graph.nodes() {
            match graph.op(node) {
                Op::Call(_) => calls.push(node),
                Op::Raise | Op::Resume => own.no_unwind = false,
                Op::Trap | Op::DebugTrap | Op::Asm(_) => own.will_return = false,
                // A volatile access may be to a device that stops the machine.
                Op::Load(access) | Op::Store(access) if access.volatile => own.will_return = false,
                Op::CopyMemory(access) | Op::FillMemory(access) if access.volatile => own.will_return = false,
                _ => {}
            }
            if own.memory < MemoryEffect::Write {
                own.memory = own.memory.max(memory_effect(program, graph, node));
            }
        }
        own.will_return = own.will_return && loops_end(program, graph, own.memory);
        let call_effects = CallEffects::compute(program, graph, &Analyses::with_advice(advice.clone()));
        Some(Self { graph, own, calls, call_effects })
    }

    /// The effects of the whole function, where `of` gives those of each function that it may call.
    fn with_calls(&self, declarations: &Declarations, of: impl Fn(Entity) -> Effects + Copy) -> Effects {
        let mut total = self.own;
        for &call in &self.calls {
            let found = Effects::at_site(declarations, self.graph, call, of);
            let mut effects = self.call_effects.refine(declarations, self.graph, call, found);
            effects.no_unwind = effects.no_unwind || catches_everything(self.graph, call);
            total = total.either(effects);
        }
        total
    }
}

/// A cleanup does not count: the unwinder runs it only if it has found a handler further up.
fn catches_everything(graph: &Graph, call: Node) -> bool {
    let Op::Call(site) = graph.op(call) else { return false };
    site.clauses.as_ref().is_some_and(|clauses| clauses.contains(&Clause::Catch(None)))
        && graph.has_exception_edge(call)
}

/// Whether every loop is certain to end, as one with a trip count is.
fn loops_end(declarations: &Declarations, graph: &Graph, memory: MemoryEffect) -> bool {
    let analyses = Analyses::default();
    let cfg = analyses.get::<Cfg>(declarations, graph);
    // Blocks are numbered in reverse postorder, so an edge is a backedge unless it leads to a higher number.
    let has_loop = cfg.ids().any(|block| cfg.successors(block).iter().any(|&successor| successor <= block));
    // A call that writes cannot be left out anyway, so its loops are not worth analysing.
    if !has_loop || memory == MemoryEffect::Write {
        return !has_loop;
    }
    let inductions = analyses.get::<Inductions>(declarations, graph);
    let mut loops = analyses.get::<Loops>(declarations, graph).ids();
    loops.all(|id| inductions.of(id).is_some_and(|evolution| !evolution.exits().is_empty()))
}

/// What a node does to the memory that callers see, leaving aside what it calls.
fn memory_effect(declarations: &Declarations, graph: &Graph, node: Node) -> MemoryEffect {
    match (graph.op(node), graph.inputs(node)) {
        (Op::Load(access), &[_, address]) if access.is_plain() => {
            seen_by_callers(declarations, graph, address, MemoryEffect::Read)
        }
        (Op::Store(access), &[_, address, _]) if access.is_plain() => {
            seen_by_callers(declarations, graph, address, MemoryEffect::Write)
        }
        (Op::FillMemory(access), &[_, destination, ..]) if !access.volatile => {
            seen_by_callers(declarations, graph, destination, MemoryEffect::Write)
        }
        (Op::CopyMemory(access), &[_, destination, source, _]) if !access.volatile => {
            let writing = seen_by_callers(declarations, graph, destination, MemoryEffect::Write);
            writing.max(seen_by_callers(declarations, graph, source, MemoryEffect::Read))
        }
        (op, _) => effect_of_other_operation(op),
    }
}

/// An access's effect, or none if it is to the function's own frame or to a read-only global.
fn seen_by_callers(
    declarations: &Declarations,
    graph: &Graph,
    address: Node,
    effect: MemoryEffect,
) -> MemoryEffect {
    let Some(root) = Footprint::new(graph, address, None).root else { return effect };
    let is_unseen = match *graph.op(graph.skip_proj(root)) {
        Op::Slot(_) => true,
        Op::Alloc(storage) => storage.region == Region::Stack,
        _ => is_read_only(declarations, graph, root),
    };
    if is_unseen { MemoryEffect::None } else { effect }
}

fn effect_of_other_operation(op: &Op) -> MemoryEffect {
    match op {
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
