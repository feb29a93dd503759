//! Which changes pay: the instructions that each saves in one iteration.
//!
//! Giving a family a variable saves the arithmetic that computed its values, and costs the variable's own step. The
//! target's addressing modes bear on both. Take `*(a + (i << 2))`, a load of 4 bytes:
//!
//! - Where a load can add a scaled index to its base, that address takes no instruction, and nothing is saved.
//! - Where a load can step its base afterwards (post-increment), the new variable's step costs nothing either.
//!
//! So by itself such a family gains nothing, and without post-increment it loses an instruction. It gets its variable
//! only as part of the removal of `i`, which saves the comparison of `i` with its limit.

use firth_irgraph::{AddressingModes, Graph, Node, Op, Scalar, ops};
use smallvec::{SmallVec, smallvec};

use super::uses::{Family, Site, Uses, VariableSet, adds_a_constant};
use crate::loops::Loop;
use crate::toolkit::operands::{access_through, constant_operand, used_value};

/// A saving in each iteration, in half instructions. A loss is negative.
type Gain = i32;

/// An instruction that every iteration runs.
const INSTRUCTION: Gain = 2;
/// An instruction that only some iterations run, which is taken to be half of them.
const CONDITIONAL_INSTRUCTION: Gain = 1;

/// What is done to one loop.
pub(super) struct Plan {
    /// The positions of the families that get a variable, in ascending order.
    pub(super) reduced: Vec<usize>,
    /// The old variables that go. Every family that is computed from one of them is reduced.
    pub(super) removed: VariableSet,
}

impl Plan {
    /// The plan for a loop, with at most `budget` new variables, unless nothing pays. The choice is greedy.
    pub(super) fn new(graph: &Graph, body: &Loop, uses: &Uses, budget: usize) -> Option<Self> {
        let gains: Vec<Gain> = uses.families.iter().map(|family| family_gain(graph, body, family)).collect();

        // 1. Take the families that pay by themselves, the best first.
        let mut reduced: Vec<usize> = (0..gains.len()).filter(|&family| gains[family] > 0).collect();
        reduced.sort_by_key(|&family| -gains[family]);
        reduced.truncate(budget);

        // 2. Remove each old variable whose removal pays for reducing the rest of its families too.
        let mut removed = VariableSet::default();
        for variable in 0..body.variables().len() {
            let Some(own_gain) = removal_gain(graph, body, uses, variable) else { continue };
            let remaining: Vec<usize> = (0..gains.len())
                .filter(|family| {
                    uses.families[*family].sources().contains(variable) && !reduced.contains(family)
                })
                .collect();
            let total_gain = own_gain + remaining.iter().map(|&family| gains[family]).sum::<Gain>();
            if total_gain > 0 && reduced.len() + remaining.len() <= budget {
                reduced.extend(remaining);
                removed.add(VariableSet::of(variable));
            }
        }

        if reduced.is_empty() && removed.is_empty() {
            return None;
        }
        reduced.sort_unstable();
        Some(Self { reduced, removed })
    }
}

/// What an iteration saves without a variable, its families apart. It is `None` if the loop cannot do without.
fn removal_gain(graph: &Graph, body: &Loop, uses: &Uses, variable: usize) -> Option<Gain> {
    if uses.indispensable.contains(variable) {
        return None;
    }
    // The last value follows from the trip count only if the loop cannot be left earlier.
    let is_used_after_loop = uses.after_loop.iter().any(|site| site.sources.contains(variable));
    if is_used_after_loop && body.only_exit().is_none() {
        return None;
    }
    let mut tests = uses.exit_tests.iter().filter(|test| test.site.sources.contains(variable));
    let Some(test) = tests.next() else {
        // Its step goes.
        return Some(INSTRUCTION);
    };
    if tests.next().is_some() {
        // Each test would need a counter of its own.
        return None;
    }
    // A new counter's step takes the place of the variable's, so only the comparison can be saved.
    let tests_zero_for_free = body.nest.costs.target().costs.has_flag_setting_arithmetic;
    let counts_to_zero_already =
        is_test_for_zero(graph, test.site.edge.user, body.variables()[variable].next);
    Some(if tests_zero_for_free && !counts_to_zero_already { INSTRUCTION } else { 0 })
}

fn is_test_for_zero(graph: &Graph, comparison: Node, value: Node) -> bool {
    let Some(ops::Cmp { relation, left, right, .. }) = graph.view(comparison) else { return false };
    relation.is_equality() && left == value && graph.as_i64(right) == Some(0)
}

/// What an iteration saves if the family gets a variable of its own.
fn family_gain(graph: &Graph, body: &Loop, family: &Family) -> Gain {
    let anchor = Anchor::of(graph, body, family);
    let mut gain = if anchor.post_increments { 0 } else { -INSTRUCTION };

    // A node that several sites share counts once. The sites that always run come first, so it has their weight.
    let mut counted = SmallVec::<[Node; 16]>::new();
    for site in family.sites.iter().filter(|site| always_runs(graph, body, site)) {
        gain += INSTRUCTION * instructions_saved(graph, body, site, anchor.site, &mut counted);
    }
    for site in family.sites.iter().filter(|site| !always_runs(graph, body, site)) {
        gain += CONDITIONAL_INSTRUCTION * instructions_saved(graph, body, site, anchor.site, &mut counted);
    }
    gain
}

/// The instructions that a site saves each time that it runs, once a variable has the value of the `anchor`.
fn instructions_saved(
    graph: &Graph,
    body: &Loop,
    site: &Site,
    anchor: &Site,
    counted: &mut SmallVec<[Node; 16]>,
) -> i32 {
    let before = count_instructions(graph, body, site, counted);
    // An access adds its constant for nothing, but any other user needs an instruction for it.
    let needs_addition = access_through(graph, site.edge).is_none() && site.value.start != anchor.value.start;
    if needs_addition { before - 1 } else { before }
}

/// The instructions in each iteration that compute the site's value from the old variables, but for the nodes that have
/// been `counted`, to which it adds.
fn count_instructions(graph: &Graph, body: &Loop, site: &Site, counted: &mut SmallVec<[Node; 16]>) -> i32 {
    let mut instructions = 0;
    let mut pending = computed_parts(graph, body, site);
    while let Some(node) = pending.pop() {
        // An old variable's step is not saved here. It goes only with the variable.
        let is_step = body.variables().iter().any(|variable| variable.next == node);
        if !graph.opcode(node).is_floating()
            || is_step
            || counted.contains(&node)
            || body.is_invariant(graph, node)
        {
            continue;
        }
        counted.push(node);
        pending.extend_from_slice(graph.inputs(node));
        if !body.nest.costs.folds_into_user(graph.op(node)) {
            instructions += 1;
        }
    }
    instructions
}

/// The nodes that must be in registers for the site: its value, or else the two parts of an address that the access
/// adds up by itself.
fn computed_parts(graph: &Graph, body: &Loop, site: &Site) -> SmallVec<[Node; 2]> {
    let value = used_value(graph, site.edge);
    if let Some(modes) = addressing_modes(graph, body, site)
        && let Some(ops::Offset { base, offset, .. }) = graph.view(value)
        && (adds_a_constant(graph, value) || holds_as_index(graph, modes, offset))
    {
        return smallvec![base, offset];
    }
    smallvec![value]
}

/// Whether an access can add this offset to its base, together with the shift if the offset is one.
fn holds_as_index(graph: &Graph, modes: &AddressingModes, index: Node) -> bool {
    if *graph.op(index) != Op::Shl {
        return modes.holds_index(0);
    }
    let shift =
        constant_operand(graph, index).and_then(Scalar::to_u64).and_then(|shift| u32::try_from(shift).ok());
    match shift {
        Some(shift) => modes.holds_index(shift),
        // The amount is not known, so this is a guess. It bears only on profit.
        None => modes.has_scaled_index(),
    }
}

/// The addressing modes of the site's user, if the value is the address of a load or a store.
fn addressing_modes(graph: &Graph, body: &Loop, site: &Site) -> Option<&'static AddressingModes> {
    let access = access_through(graph, site.edge)?;
    Some(body.nest.costs.target().addressing_modes(access.mode))
}

/// Whether every iteration needs the site. A floating user has no block, so it is sure to only in a loop of one block.
fn always_runs(graph: &Graph, body: &Loop, site: &Site) -> bool {
    match graph.block(site.edge.user) {
        Some(block) => body.always_runs(block),
        None => body.blocks.len() == 1,
    }
}

/// The site of a family whose very value the new variable has. Every other site adds a constant to that.
pub(super) struct Anchor<'a> {
    pub(super) site: &'a Site,
    /// Whether the site is an access that also makes the variable's step.
    post_increments: bool,
}

impl<'a> Anchor<'a> {
    pub(super) fn of(graph: &Graph, body: &Loop, family: &'a Family) -> Self {
        match post_increment_site(graph, body, family) {
            // Such an access has no displacement, so its address must be the variable itself.
            Some(site) => Self { site, post_increments: true },
            None => Self { site: &family.sites[0], post_increments: false },
        }
    }
}

/// The access that can make the new variable's step for nothing, by post-increment. Of several it is the last, so that
/// the others come before the step.
fn post_increment_site<'a>(graph: &Graph, body: &Loop, family: &'a Family) -> Option<&'a Site> {
    let step = family.sites[0].value.step.as_const()?;
    let candidates = family.sites.iter().filter(|site| {
        addressing_modes(graph, body, site).is_some_and(|modes| modes.holds_post_increment(step))
            && always_runs(graph, body, site)
    });
    // Within a block, the order in which accesses were made is a good guess at the order in which they run.
    candidates
        .max_by_key(|site| (body.nest.cfg.id(graph.block_of(site.edge.user)), graph.number(site.edge.user)))
}
