//! Widening `i8` and `i16` `Phi`s to `i32`, to which C promotes them.
//!
//! Such a value lives in a register whose upper bits are unspecified, so a user that reads them must extend it first.
//! A load and a constant come extended at no cost. A *web* is a set of `Phi`s that feed one another. One that nothing
//! else enters can carry the extended value, with the extension that most of its users need.

use firth_analysis::KnownBits;
use firth_irgraph::{Domain, Graph, Mode, Node, NodeSet, Op, Opcode, Sign, SwitchTable, evaluate};
use rustc_hash::FxHashMap;

use super::width;
use crate::PassContext;
use crate::toolkit::operands::SELECTOR_INPUT;

/// The width of C's `int`. Every target has registers, or halves of them, for its arithmetic.
const PROMOTED_BITS: u16 = 32;
const PROMOTED: Mode = Mode::Int(PROMOTED_BITS);

/// Tells whether it widened any.
pub(super) fn widen(graph: &mut Graph, candidates: &[Node], context: &mut PassContext) -> bool {
    let is_narrow_phi =
        |&node: &Node| graph.opcode(node) == Opcode::Phi && matches!(graph.mode(node), Mode::I8 | Mode::I16);
    let phis: Vec<Node> = candidates.iter().copied().filter(is_narrow_phi).collect();
    if phis.is_empty() {
        return false;
    }
    let before = graph.stamp();
    let mut unvisited = with_free_inputs(graph, &phis);
    for phi in phis {
        let web = take_web(graph, phi, &mut unvisited);
        if let Some(sign) = best_extension(graph, &web)
            && context.permit("widened Phi webs")
        {
            widen_web(graph, &web, sign);
        }
    }
    graph.stamp() != before
}

/// Whether a register that holds the value has it extended anyway.
fn is_extended_for_free(graph: &Graph, value: Node) -> bool {
    match graph.op(graph.skip_proj(value)) {
        Op::Const(_) | Op::Load(_) | Op::Unknown => true,
        Op::Trunc => {
            let [whole] = graph.operands(value);
            let cut_bits = width(graph, value).map_or(0, |bits| PROMOTED_BITS - bits);
            graph.mode(whole) == PROMOTED && KnownBits::of(graph, whole).leading_zeros() >= cut_bits.into()
        }
        _ => false,
    }
}

/// The largest set of the `Phi`s whose inputs are all extended for free or in the set.
fn with_free_inputs(graph: &Graph, phis: &[Node]) -> NodeSet {
    let mut set = NodeSet::new(graph);
    for &phi in phis {
        set.insert(phi);
    }
    let is_costly = |&input: &Node| !set.contains(input) && !is_extended_for_free(graph, input);
    let mut rejected: Vec<Node> =
        phis.iter().copied().filter(|&phi| graph.inputs(phi).iter().any(is_costly)).collect();
    while let Some(phi) = rejected.pop() {
        if set.remove(phi) {
            rejected.extend(graph.users(phi));
        }
    }
    set
}

/// Takes the `Phi`s that are connected to this one out of the set. There are none if it is not in the set itself.
fn take_web(graph: &Graph, phi: Node, set: &mut NodeSet) -> Vec<Node> {
    if !set.remove(phi) {
        return Vec::new();
    }
    let mut web = vec![phi];
    let mut next = 0;
    while let Some(&member) = web.get(next) {
        for neighbour in graph.inputs(member).iter().copied().chain(graph.users(member)) {
            if set.remove(neighbour) {
                web.push(neighbour);
            }
        }
        next += 1;
    }
    web
}

/// The extension that a user of a narrow value would have to make.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    Either,
    Only(Sign),
}

fn needed_extension(graph: &Graph, user: Node) -> Option<Extension> {
    match graph.op(user) {
        Op::ZExt | Op::SExt if width(graph, user).is_none_or(|bits| bits < PROMOTED_BITS) => None,
        Op::ZExt => Some(Extension::Only(Sign::Unsigned)),
        Op::SExt => Some(Extension::Only(Sign::Signed)),
        Op::Switch(_) => Some(Extension::Either),
        Op::Cmp(relation) if relation.is_equality() => Some(Extension::Either),
        Op::Cmp(relation) if relation.domain() == Domain::Signed => Some(Extension::Only(Sign::Signed)),
        Op::Cmp(_) => Some(Extension::Only(Sign::Unsigned)),
        _ => None,
    }
}

/// The extension that most users of a web need, if any needs one.
fn best_extension(graph: &Graph, web: &[Node]) -> Option<Sign> {
    let users = web.iter().flat_map(|&phi| graph.users(phi));
    let needs: Vec<Extension> = users.filter_map(|user| needed_extension(graph, user)).collect();
    if needs.is_empty() {
        return None;
    }
    let votes = |sign| needs.iter().filter(|&&need| need == Extension::Only(sign)).count();
    Some(if votes(Sign::Signed) > votes(Sign::Unsigned) { Sign::Signed } else { Sign::Unsigned })
}

fn widen_web(graph: &mut Graph, web: &[Node], sign: Sign) {
    // 1. Each `Phi` is widened in place, and all that used it use a `Trunc` of it instead.
    let mut truncations = Vec::with_capacity(web.len());
    for &phi in web {
        graph.set_current_location(graph.location(phi));
        let truncation = graph.new_node(Op::Trunc, graph.mode(phi), None, &[]);
        graph.replace_uses(phi, truncation);
        graph.push_input(truncation, phi);
        graph.set_op(phi, Op::Phi, PROMOTED);
        truncations.push(truncation);
    }

    // 2. The users that would make this extension take the `Phi` itself.
    let is_served = |need| need == Extension::Either || need == Extension::Only(sign);
    for (&phi, &truncation) in web.iter().zip(&truncations) {
        let users =
            graph.users(truncation).filter(|&user| needed_extension(graph, user).is_some_and(is_served));
        for user in users.collect::<Vec<Node>>() {
            use_extended(graph, user, truncation, phi, sign);
        }
    }

    // 3. So do the `Phi`s of the web, and their other inputs are extended.
    let phi_under: FxHashMap<Node, Node> = truncations.iter().copied().zip(web.iter().copied()).collect();
    for &phi in web {
        for position in 0..graph.inputs(phi).len() {
            let input = graph.input(phi, position);
            let extended =
                phi_under.get(&input).copied().unwrap_or_else(|| graph.resize(input, PROMOTED, sign));
            graph.set_input(phi, position, extended);
        }
    }
    for truncation in truncations {
        graph.kill_if_unused(truncation);
    }
}

/// Makes a user of `narrow`, which would have to extend it, use `extended`, which is that extension.
fn use_extended(graph: &mut Graph, user: Node, narrow: Node, extended: Node, sign: Sign) {
    match graph.op(user) {
        Op::Switch(table) => {
            let extension = if sign == Sign::Signed { Op::SExt } else { Op::ZExt };
            let mut table = SwitchTable::clone(table);
            for (value, _) in &mut table.cases {
                *value = evaluate(&extension, PROMOTED, &[value]).expect("a constant can be extended");
            }
            graph.set_input(user, SELECTOR_INPUT, extended);
            graph.set_op(user, Op::Switch(table.into()), Mode::Tuple);
        }
        Op::Cmp(_) => {
            let operands = graph.operands::<2>(user);
            let operands = operands.map(|operand| {
                if operand == narrow { extended } else { graph.resize(operand, PROMOTED, sign) }
            });
            graph.set_inputs(user, &operands);
        }
        // An extension: to the same mode, or on to a wider one.
        _ if graph.mode(user) == PROMOTED => graph.replace(user, extended),
        _ => graph.set_inputs(user, &[extended]),
    }
}
