//! Function effects: what a call may do besides giving its result. These are LLVM's `memory(...)`, `nounwind`,
//! `willreturn` and `noreturn`.
//!
//! Effects are found bottom-up over the call graph's strongly connected components. The members of a component can all
//! reach one another, so they share their effects, and no iteration is needed. The search of a component begins with its
//! calls, and ends once it can promise no more than the attributes do. For most functions that is at their first call.
//!
//! A function's attributes are believed. They are all that is known of one that asks not to be optimised, or whose
//! definition the linker may exchange: even an equivalent body may have been refined otherwise.

use firth_irgraph::{
    CallSite, Clause, Declarations, Entity, Graph, MemoryEffect, Node, Op, Opcode, Program, Region,
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
        let declared = functions.iter().map(|&function| (function, Effects::declared(program, function)));
        let mut this = Self { effects: declared.collect() };
        for component in call_graph.sccs() {
            this.add_component(program, call_graph, advice, component);
        }
        this
    }

    /// Finds the effects of a component. Those of all the others that it calls must be known.
    fn add_component(
        &mut self,
        program: &Program,
        call_graph: &CallGraph,
        advice: &Advice,
        component: &[Entity],
    ) {
        let members: SmallVec<[&Graph; 2]> =
            component.iter().filter_map(|&function| studied_body(program, function)).collect();
        let declared = members.iter().map(|graph| self.of(graph.function()));
        let Some(declared) = declared.reduce(Effects::either) else { return };
        let of_callee = |callee| {
            // A callee may also be an alias, which the call graph does not have.
            let is_member = self.effects.contains_key(&callee)
                && call_graph.scc_index(callee) == call_graph.scc_index(component[0])
                && studied_body(program, callee).is_some();
            // A call of a member adds nothing to that member's own effects, except that recursion may not end.
            if is_member { Effects { will_return: false, ..Effects::HARMLESS } } else { self.of(callee) }
        };

        let mut search = Search { declarations: program, declared, found: Effects::HARMLESS };
        for graph in &members {
            search.add_calls(graph, call_graph.calls(graph.function()), advice, of_callee);
        }
        for graph in &members {
            search.add_other_nodes(graph);
        }
        for graph in members {
            let found = Effects { no_return: self.never_returns(graph), ..search.found };
            self.effects.insert(graph.function(), self.of(graph.function()).both(found));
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

/// A function's graph, if facts may be taken from it.
fn studied_body(program: &Program, function: Entity) -> Option<&Graph> {
    let data = program.entity(function);
    if !data.is_exact() || data.as_function()?.no_optimise { None } else { program.graph(function) }
}

/// The search for the effects that the members of a component share.
struct Search<'a> {
    declarations: &'a Declarations,
    /// What the attributes of every member promise.
    declared: Effects,
    /// What holds of all that has been looked at. Where it promises no more than `declared`, the rest need not be.
    found: Effects,
}

impl Search<'_> {
    fn may_limit_memory(&self) -> bool {
        self.found.memory < self.declared.memory
    }

    fn may_prove_return(&self) -> bool {
        self.found.will_return && !self.declared.will_return
    }

    fn may_prove_no_unwind(&self) -> bool {
        self.found.no_unwind && !self.declared.no_unwind
    }

    /// `of_callee` gives the effects of each function that the graph may call.
    fn add_calls(
        &mut self,
        graph: &Graph,
        calls: &[Node],
        advice: &Advice,
        of_callee: impl Fn(Entity) -> Effects + Copy,
    ) {
        let call_effects =
            CallEffects::compute(self.declarations, graph, &Analyses::with_advice(advice.clone()));
        for &call in calls {
            if !self.may_limit_memory() && !self.may_prove_return() && !self.may_prove_no_unwind() {
                return;
            }
            let found = Effects::at_site(self.declarations, graph, call, of_callee);
            let mut effects = call_effects.refine(self.declarations, graph, call, found);
            effects.no_unwind = effects.no_unwind || catches_everything(graph, call);
            self.found = self.found.either(effects);
        }
    }

    fn add_other_nodes(&mut self, graph: &Graph) {
        let mut exits = graph.inputs(graph.end_block()).iter();
        if exits.any(|&exit| matches!(graph.opcode(exit), Opcode::Raise | Opcode::Resume)) {
            self.found.no_unwind = false;
        }
        let mut own_memory = MemoryEffect::None;
        for node in graph.nodes() {
            if !self.may_limit_memory() && !self.may_prove_return() {
                return;
            }
            if may_stop(graph.op(node)) {
                self.found.will_return = false;
            }
            if own_memory < MemoryEffect::Write {
                own_memory = own_memory.max(memory_effect(self.declarations, graph, node));
                self.found.memory = self.found.memory.max(own_memory);
            }
        }
        if self.may_prove_return() {
            self.found.will_return = loops_end(self.declarations, graph, own_memory);
        }
    }
}

/// Whether an operation other than a call may keep its function from returning or throwing.
fn may_stop(op: &Op) -> bool {
    match op {
        Op::Trap | Op::DebugTrap | Op::Asm(_) => true,
        // A volatile access may be to a device that stops the machine.
        Op::Load(access) | Op::Store(access) => access.volatile,
        Op::CopyMemory(access) | Op::FillMemory(access) => access.volatile,
        _ => false,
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
    if graph.terminator(graph.start_block()).is_some_and(|exit| graph.opcode(exit).leaves_function()) {
        return true;
    }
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
