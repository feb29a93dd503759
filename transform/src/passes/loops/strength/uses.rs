//! What a loop does with its induction variables.
//!
//! The search goes from each variable through its floating users, as long as those are affine. Where an affine value
//! meets a user that is not, such as a `Load`, a `Cmp` or an `And`, there is a [`Site`]. Each site is of one of four kinds:
//!
//! | The site is | It is recorded in | If its variable goes, it gets |
//! |---|---|---|
//! | In the test of a counted exit | [`Uses::exit_tests`] | A new test, of a counter that falls to zero |
//! | Needed only after the loop | [`Uses::after_loop`] | A formula for its last value |
//! | In the loop, and takes the variable itself, or that plus a constant | [`Uses::indispensable`] | Nothing: the variable stays |
//! | In the loop, and takes any other affine value | [`Uses::families`] | The new variable of its family |

use firth_analysis::Affine;
use firth_irgraph::{Graph, Mode, Node, Op, Use};

use super::ReduceStrength;
use crate::loops::{Loop, Side};
use crate::toolkit::operands::{constant_operand, used_value};

/// Some of a loop's induction variables, by their positions in [`Evolution::variables`](firth_analysis::Evolution).
#[derive(Clone, Copy, Default)]
pub(super) struct VariableSet(u32);

impl VariableSet {
    pub(super) fn of(variable: usize) -> Self {
        debug_assert!(variable < u32::BITS as usize, "the analysis finds no more variables");
        Self(1 << variable)
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn contains(self, variable: usize) -> bool {
        self.intersects(Self::of(variable))
    }

    pub(super) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    fn without(self, variable: usize) -> Self {
        Self(self.0 & !Self::of(variable).0)
    }
}

/// An input of a node that is not affine, where it takes a value that is.
pub(super) struct Site {
    pub(super) edge: Use,
    pub(super) value: Affine,
    /// The variables that the value is computed from.
    pub(super) sources: VariableSet,
}

/// Sites whose values have one mode and one step, and lie near the first's. One new variable can serve them all, each
/// with a constant added that an access holds as its displacement.
pub(super) struct Family {
    pub(super) mode: Mode,
    /// There is at least one.
    pub(super) sites: Vec<Site>,
}

impl Family {
    /// The old variables that any of its values is computed from.
    pub(super) fn sources(&self) -> VariableSet {
        let mut sources = VariableSet::default();
        for site in &self.sites {
            sources.add(site.sources);
        }
        sources
    }

    fn accepts(&self, mode: Mode, value: &Affine, max_distance: u64) -> bool {
        let first = &self.sites[0].value;
        self.mode == mode
            && first.step == value.step
            && first
                .start
                .offset_from(&value.start)
                .is_some_and(|distance| distance.unsigned_abs() <= max_distance)
    }
}

/// An operand of a comparison that decides a counted exit and does nothing else.
pub(super) struct ExitTest {
    /// The position among the loop's counted exits.
    pub(super) exit: usize,
    pub(super) site: Site,
}

/// Every use of the induction variables of a loop but their own steps.
#[derive(Default)]
pub(super) struct Uses {
    pub(super) families: Vec<Family>,
    pub(super) exit_tests: Vec<ExitTest>,
    pub(super) after_loop: Vec<Site>,
    /// The variables that the loop needs as they are.
    pub(super) indispensable: VariableSet,
}

/// A variable, or an affine node that is computed from some.
struct AffineValue {
    node: Node,
    value: Affine,
    sources: VariableSet,
}

/// The affine values that the variables lead to, unless there are too many.
fn affine_values(graph: &Graph, body: &Loop, limits: &ReduceStrength) -> Option<Vec<AffineValue>> {
    let mut values: Vec<AffineValue> = Vec::new();
    for (index, variable) in body.variables().iter().enumerate() {
        let mut pending = vec![variable.phi];
        while let Some(node) = pending.pop() {
            if let Some(known) = values.iter_mut().find(|known| known.node == node) {
                if known.sources.contains(index) {
                    continue;
                }
                known.sources.add(VariableSet::of(index));
            } else if let Some(value) = body.affine(graph, node) {
                values.push(AffineValue { node, value, sources: VariableSet::of(index) });
            } else {
                continue;
            }
            pending.extend(graph.users(node).filter(|&user| graph.opcode(user).is_floating()));
            if values.len() + pending.len() > limits.max_values {
                return None;
            }
        }
    }
    Some(values)
}

impl Uses {
    /// The uses in a loop, unless there are too many.
    pub(super) fn of(graph: &Graph, body: &Loop, limits: &ReduceStrength) -> Option<Self> {
        let values = affine_values(graph, body, limits)?;
        let mut uses = Self::default();
        let mut count = 0;
        for AffineValue { node, value, sources } in &values {
            for edge in graph.uses(*node) {
                count += 1;
                if count > limits.max_uses {
                    return None;
                }
                let stepped = body.variables().iter().position(|variable| variable.phi == edge.user);
                if let Some(stepped) = stepped {
                    // This is the next value of a variable. It may be written in terms of another, as in
                    // `i = (i + j) - j + 1`, which must then stay although it cancels out.
                    uses.indispensable.add(sources.without(stepped));
                } else if !values.iter().any(|known| known.node == edge.user) {
                    uses.classify(graph, body, Site { edge, value: value.clone(), sources: *sources });
                }
            }
        }
        Some(uses)
    }

    fn classify(&mut self, graph: &Graph, body: &Loop, site: Site) {
        let (user, node) = (site.edge.user, used_value(graph, site.edge));
        if let Some(exit) = exit_decided_by(graph, body, user) {
            self.exit_tests.push(ExitTest { exit, site });
            return;
        }
        // The user may be floating, and is then wherever the pinned nodes that need it are. A family takes only a site
        // that is sure to be in the loop. That shows that the invariants in its value exist before the loop, where the
        // new variable starts.
        let Some(is_needed_in_loop) = body.reaches(graph, user, Side::Inside) else {
            // It feeds too many nodes to tell, so its variables stay.
            self.indispensable.add(site.sources);
            return;
        };
        if !is_needed_in_loop {
            // A user that is needed on neither side is dead.
            if body.may_reach(graph, user, Side::Outside) {
                self.after_loop.push(site);
            }
        } else if is_worth_a_variable(graph, node, &site.value) {
            self.add_to_family(graph, body, site);
        } else {
            self.indispensable.add(site.sources);
        }
    }

    fn add_to_family(&mut self, graph: &Graph, body: &Loop, site: Site) {
        let mode = graph.mode(used_value(graph, site.edge));
        let max_distance = body.nest.costs.target().addressing.near_displacement;
        match self.families.iter_mut().find(|family| family.accepts(mode, &site.value, max_distance)) {
            Some(family) => family.sites.push(site),
            None => self.families.push(Family { mode, sites: vec![site] }),
        }
    }
}

/// The position of the counted exit whose `Cond` is the only user of this node, if that is a comparison.
fn exit_decided_by(graph: &Graph, body: &Loop, node: Node) -> Option<usize> {
    if !matches!(graph.op(node), Op::Cmp(_)) {
        return None;
    }
    let cond = graph.only_user(node)?;
    body.exits().iter().position(|exit| graph.skip_proj(exit.stay) == cond)
}

pub(super) fn adds_a_constant(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Add | Op::Offset) && constant_operand(graph, node).is_some()
}

/// Whether a new variable could do better than the node. It cannot if the value never changes, or if the node is a
/// variable plus constants, which the new one would only repeat.
fn is_worth_a_variable(graph: &Graph, mut node: Node, value: &Affine) -> bool {
    while adds_a_constant(graph, node) {
        [node, _] = graph.operands(node);
    }
    *graph.op(node) != Op::Phi && value.step.as_const() != Some(0)
}
