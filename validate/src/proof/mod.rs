//! Proving that a new version of a function refines the original.
//!
//! *Refines* means that for all arguments, memories and callees, unless the original's behaviour is undefined, the
//! new version has the same events with the same memory, returns the same, and ends if the original does.
//!
//! Both graphs are turned into terms by the same [`walk`], which tells its [`side`] of everything that matters.
//!
//! 1. The [`original`] is walked first. Its side invents variables for what callees answer and for the state at the
//!    top of each loop. It assumes that behaviour is defined, and notes each access, event and loop.
//! 2. The new version is walked. Its side, [`refinement`], must find the original's counterpart of each, and takes
//!    over the answers and variables of that.
//!
//! Terms are stored once, so whatever a pass has left alone is the same term in both walks, and costs nothing. The
//! solver sees only what differs. What the new version branches on must also be [`specified`]. If a step cannot be shown, [`invariants`] of the original's loops are sought, and
//! its loops are brought into other [`phases`].
//!
//! No analysis of Firth's is trusted but for dominators, and node numbers only ever suggest what to try. What is
//! trusted is the meaning of the IR as this module states it, the attributes of callees, and the solver.

mod calls;
mod carried;
mod effects;
mod flow;
mod inlining;
mod invariants;
mod memory;
mod objects;
mod original;
mod phases;
mod refinement;
mod side;
mod specified;
mod values;
mod walk;

use std::cell::RefCell;
use std::fmt::Display;

use firth_irgraph::{AliasTag, AliasTypes, Declarations, Function, Graph, Mode, Printer};
use rustc_hash::{FxHashMap, FxHashSet};

use self::flow::Flow;
use self::inlining::Callees;
use self::memory::Memories;
use self::objects::Objects;
use self::original::Original;
use self::refinement::Refinement;
use self::side::Point;
use self::specified::Specified;
use self::walk::{Entry, State, Subject, Walk};
use crate::smt::{Prover, Sort, Tag, Term, Terms};
use crate::{Change, Version};

/// How often the new version is walked with other guesses about its loops.
const MAX_WALKS: usize = 12;
/// The bits in the number of a history.
const HISTORY_BITS: u16 = 24;

/// Why there is no proof.
#[derive(Clone, Debug)]
pub(crate) enum Gap {
    /// The function has something of which the model knows nothing.
    NotModelled(String),
    /// A step could not be shown. It may be false.
    NotShown(String),
}

impl Gap {
    fn not_modelled(what: impl Display) -> Self {
        Self::NotModelled(format!("the prover does not model {what}"))
    }

    fn not_shown(at: Point, what: &str) -> Self {
        let node = at.node.map_or("a node".into(), |number| format!("%{number}"));
        Self::NotShown(format!("at {node} it could not be shown that {what}"))
    }

    pub fn into_reason(self) -> String {
        let (Self::NotModelled(reason) | Self::NotShown(reason)) = self;
        reason
    }
}

type Proof<T> = Result<T, Gap>;

/// All that the walks of one attempt share.
struct Model<'m> {
    prover: Prover<'m>,
    /// The original's.
    alias_types: &'m AliasTypes,
    objects: Objects,
    memories: Memories,
    specified: Specified,
    /// The numbers of the original's `AShr`s that the pass seems to have made logical.
    exchanged_shifts: FxHashSet<u32>,
    histories: u32,
}

impl Model<'_> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.prover.terms
    }

    /// A number for a history that differs from all so far.
    fn new_history(&mut self) -> Term {
        self.histories += 1;
        assert!(self.histories < 1 << HISTORY_BITS, "a function has more events than terms can number");
        self.prover.terms.constant(Sort::Bits(HISTORY_BITS), self.histories.into())
    }
}

/// How one version's handles are put into words that mean the same for both.
struct Spelling<'a> {
    declarations: &'a Declarations,
    printer: Printer<'a>,
    is_original: bool,
    tag_numbers: RefCell<FxHashMap<AliasTag, Tag>>,
}

impl<'a> Spelling<'a> {
    fn new(declarations: &'a Declarations, is_original: bool) -> Self {
        Self {
            declarations,
            printer: Printer::new(declarations),
            is_original,
            tag_numbers: RefCell::default(),
        }
    }

    fn tag_number(&self, model: &mut Model, tag: AliasTag) -> Proof<Tag> {
        if let Some(&known) = self.tag_numbers.borrow().get(&tag) {
            return Ok(known);
        }
        let number = model.tag_number(self.declarations, tag, self.is_original)?;
        self.tag_numbers.borrow_mut().insert(tag, number);
        Ok(number)
    }
}

/// Proves that the change's new version refines its old one. The prover is handed back, with what it has to tell.
pub(crate) fn prove<'m>(change: &Change<'m>, mut prover: Prover<'m>) -> (Proof<()>, Prover<'m>) {
    let mut first_gap = None;
    let mut order = [Phase::AsTheyAre, Phase::RotateLost, Phase::UnrollLost, Phase::RotateBoth];
    if phases::count_top_tested(change.new.graph) < phases::count_top_tested(change.old.graph) {
        order.swap(0, 1);
    }
    for phase in order {
        let [old, new] = match phase.arrange(change) {
            Ok(Some(graphs)) => graphs,
            Ok(None) => continue,
            Err(gap) => return (Err(gap), prover),
        };
        let [old, new] = [(change.old, &old), (change.new, &new)]
            .map(|(version, graph)| Version { graph: graph.as_ref().unwrap_or(version.graph), ..version });
        prover.start_afresh();
        let mut model = Model {
            prover,
            alias_types: &change.old.program.alias_types,
            objects: Objects::default(),
            memories: Memories::default(),
            specified: Specified::default(),
            exchanged_shifts: values::exchanged_shifts(change),
            histories: 0,
        };
        let outcome = attempt(&mut model, old, new, change);
        prover = model.prover;
        match outcome {
            Err(gap @ Gap::NotShown(_)) => _ = first_gap.get_or_insert(gap),
            Err(gap) if matches!(phase, Phase::AsTheyAre) => return (Err(gap), prover),
            Err(gap) => _ = first_gap.get_or_insert(gap),
            Ok(()) => return (Ok(()), prover),
        }
        if !prover.has_time() {
            break;
        }
    }
    (Err(first_gap.expect("an attempt has been made")), prover)
}

/// What is done to the loops before an attempt. A loop of the original is *lost* if its header heads no new loop.
#[derive(Clone, Copy)]
enum Phase {
    AsTheyAre,
    RotateLost,
    UnrollLost,
    RotateBoth,
}

impl Phase {
    /// The graphs to use in place of the two versions' own, or `None` if this phase has nothing new to offer.
    fn arrange(self, change: &Change) -> Proof<Option<[Option<Graph>; 2]>> {
        let (old, new) = (change.old.graph, change.new.graph);
        if matches!(self, Self::AsTheyAre) {
            return Ok(Some([None, None]));
        }
        let (old_flow, new_flow) = (Flow::new(old)?, Flow::new(new)?);
        let none = FxHashSet::default();
        let kept = if change.keeps_numbers { phases::header_numbers(new, &new_flow) } else { none.clone() };
        let graphs = match self {
            Self::RotateLost => [phases::rotated(old, &old_flow, &kept), None],
            Self::UnrollLost if new_flow.loops.len() < old_flow.loops.len() => {
                [phases::unrolled(old, &old_flow, &kept), None]
            }
            Self::RotateBoth if !change.keeps_numbers => match phases::rotated(new, &new_flow, &none) {
                Some(rotated) => [phases::rotated(old, &old_flow, &none), Some(rotated)],
                None => [None, None],
            },
            _ => [None, None],
        };
        Ok(graphs.iter().any(Option::is_some).then_some(graphs))
    }
}

fn attempt(model: &mut Model, old: Version, new: Version, change: &Change) -> Proof<()> {
    let keeps_numbers = change.keeps_numbers;
    let [old_last, new_last] = [change.old.graph, change.new.graph]
        .map(|graph| graph.nodes().map(|node| graph.number(node)).max().unwrap_or(0));
    let [old_spelling, new_spelling] = [Spelling::new(old.program, true), Spelling::new(new.program, false)];
    check_interface([&old_spelling, &new_spelling], [old, new])?;
    let (old_flow, new_flow) = (Flow::new(old.graph)?, Flow::new(new.graph)?);
    let [old_slots, new_slots] = model.pair_slots([(old.program, old.graph), (new.program, new.graph)]);
    let callees = Callees::new(old, new);
    let old_subject = Subject {
        spelling: &old_spelling,
        graph: old.graph,
        flow: &old_flow,
        slots: &old_slots,
        last_number: old_last,
        callees: Some(&callees),
    };
    let new_subject = Subject {
        spelling: &new_spelling,
        graph: new.graph,
        flow: &new_flow,
        slots: &new_slots,
        last_number: new_last,
        callees: None,
    };

    let entry = entry(model, old)?;
    let mut original = Original { null_is_valid: old.attributes().null_is_valid, ..Original::default() };
    Walk::run(model, &mut original, old_subject, entry.clone())?;

    let refines = |model: &mut Model| {
        let (mut refinement, mut first_gap) = (Refinement::new(&original, keeps_numbers), None);
        for _ in 0..MAX_WALKS {
            match Walk::run(model, &mut refinement, new_subject, entry.clone()) {
                Ok(_) => return Ok(()),
                Err(gap) => _ = first_gap.get_or_insert(gap),
            }
            if !refinement.revise_guesses() || !model.prover.has_time() {
                break;
            }
        }
        Err(first_gap.expect("a walk has failed"))
    };
    let outcome = refines(model);
    // Invariants are dear, and are of no use while the loops are out of phase.
    let is_in_phase = !keeps_numbers || !callees.is_empty() || old_flow.loops.len() == new_flow.loops.len();
    match outcome {
        Err(Gap::NotShown(_))
            if is_in_phase
                && model.prover.has_solver()
                && invariants::assume_invariants(model, &original) =>
        {
            refines(model)
        }
        other => other,
    }
}

/// Both versions must be called in the same way, and the new one must promise no more of itself.
fn check_interface(spellings: [&Spelling; 2], versions: [Version; 2]) -> Proof<()> {
    let [old, new] = versions;
    let [old_type, new_type] = [0, 1].map(|side| {
        spellings[side].printer.ty(versions[side].program.entity(versions[side].graph.function()).ty)
    });
    if old_type != new_type || old.program.data_layout() != new.program.data_layout() {
        return Err(Gap::not_modelled("a change of signature or of data layout"));
    }
    let (given, made): (&Function, &Function) = (old.attributes(), new.attributes());
    let promises_more = made.memory < given.memory
        || (made.no_unwind && !given.no_unwind)
        || (made.will_return && !given.will_return);
    if promises_more || (given.null_is_valid && !made.null_is_valid) {
        return Err(Gap::not_modelled("a change of the function's own attributes"));
    }
    Ok(())
}

/// Any arguments and any memory.
fn entry(model: &mut Model, version: Version) -> Proof<Entry> {
    let mut arguments = Vec::new();
    for parameter in &version.program.signature(version.graph.function()).parameters {
        let mode = version.program.types().mode(parameter.ty).expect("a parameter has a mode");
        let argument = model.prover.terms.variable(values::sort_of(version.program, mode)?);
        if mode == Mode::Ptr {
            model.add_parameter(argument, parameter.no_alias);
        }
        arguments.push(argument);
    }
    model.prover.inputs = arguments.clone();
    let (always, history) = (model.terms().truth(true), model.new_history());
    let mut state = State(vec![history, model.terms().variable(Sort::Memory)]);
    for _ in 0..model.objects.private_slots.len() {
        state.0.extend([model.terms().variable(Sort::Memory), always]);
    }
    Ok(Entry { arguments, reach: always, state, enclosing_loop: None, depth: 0 })
}
