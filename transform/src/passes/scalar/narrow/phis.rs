//! Widening `i8` and `i16` `Phi`s to words.
//!
//! Such a value lives in a register whose upper bits are unspecified, so a user that reads them must extend it first.
//! A load and a constant come extended at no cost. A web of `Phi`s that nothing else enters can therefore carry the
//! extended value, with the extension that most of its users want.

use firth_analysis::KnownBits;
use firth_irgraph::{Domain, Graph, Mode, Node, NodeSet, Op, Opcode, Sign, SwitchTable, evaluate};

use super::{WORD, WORD_BITS, width};
use crate::PassContext;

/// Tells whether it widened any.
pub(super) fn widen(graph: &mut Graph, candidates: &[Node], context: &mut PassContext) -> bool {
    let is_narrow_phi =
        |&node: &Node| graph.opcode(node) == Opcode::Phi && matches!(graph.mode(node), Mode::I8 | Mode::I16);
    let phis: Vec<Node> = candidates.iter().copied().filter(is_narrow_phi).collect();
    if phis.is_empty() {
        return false;
    }
    let (before, mut unvisited) = (graph.stamp(), with_free_inputs(graph, &phis));
    for phi in phis {
        let web = take_web(graph, phi, &mut unvisited);
        let users = web.iter().flat_map(|&phi| graph.users(phi));
        let wishes: Vec<Wish> = users.filter_map(|user| wish(graph, user)).collect();
        let votes = |sign| wishes.iter().filter(|&&wish| wish == Wish::Only(sign)).count();
        let sign = if votes(Sign::Signed) > votes(Sign::Unsigned) { Sign::Signed } else { Sign::Unsigned };
        if !wishes.is_empty() && context.permit("widened Phi webs") {
            widen_web(graph, &web, sign);
        }
    }
    graph.stamp() != before
}

/// Whether a register that holds the value has it extended anyway.
fn is_free(graph: &Graph, value: Node) -> bool {
    match graph.op(graph.skip_proj(value)) {
        Op::Const(_) | Op::Load(_) | Op::Unknown => true,
        Op::Trunc => {
            let whole = graph.input(value, 0);
            let spare = width(graph, value).map_or(0, |bits| WORD_BITS - bits);
            graph.mode(whole) == WORD && KnownBits::of(graph, whole).leading_zeros() >= spare.into()
        }
        _ => false,
    }
}

/// The largest set of the `Phi`s whose inputs are all free or in the set.
fn with_free_inputs(graph: &Graph, phis: &[Node]) -> NodeSet {
    let mut set = NodeSet::new(graph);
    phis.iter().for_each(|&phi| _ = set.insert(phi));
    let is_costly = |&input: &Node| !set.contains(input) && !is_free(graph, input);
    let mut spoilt: Vec<Node> =
        phis.iter().copied().filter(|&phi| graph.inputs(phi).iter().any(is_costly)).collect();
    while let Some(phi) = spoilt.pop() {
        if set.remove(phi) {
            spoilt.extend(graph.users(phi));
        }
    }
    set
}

/// Takes the `Phi`s that are connected to this one out of the set.
fn take_web(graph: &Graph, phi: Node, set: &mut NodeSet) -> Vec<Node> {
    let mut web = Vec::from_iter(set.remove(phi).then_some(phi));
    let mut next = 0;
    while let Some(&member) = web.get(next) {
        web.extend(
            graph.inputs(member).iter().copied().chain(graph.users(member)).filter(|&node| set.remove(node)),
        );
        next += 1;
    }
    web
}

/// The extension that a user needs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wish {
    Either,
    Only(Sign),
}

fn wish(graph: &Graph, user: Node) -> Option<Wish> {
    Some(match graph.op(user) {
        Op::ZExt | Op::SExt if width(graph, user) < Some(WORD_BITS) => return None,
        Op::ZExt => Wish::Only(Sign::Unsigned),
        Op::SExt => Wish::Only(Sign::Signed),
        Op::Switch(_) => Wish::Either,
        Op::Cmp(relation) if relation.is_equality() => Wish::Either,
        Op::Cmp(relation) if relation.domain() == Domain::Signed => Wish::Only(Sign::Signed),
        Op::Cmp(_) => Wish::Only(Sign::Unsigned),
        _ => return None,
    })
}

fn widen_web(graph: &mut Graph, web: &[Node], sign: Sign) {
    // Each `Phi` becomes a word in place, and all that used it use its low bits instead.
    let mut cuts = Vec::with_capacity(web.len());
    for &phi in web {
        graph.set_current_location(graph.location(phi));
        let cut = graph.new_node(Op::Trunc, graph.mode(phi), None, &[]);
        graph.replace_uses(phi, cut);
        graph.push_input(cut, phi);
        graph.set_op(phi, Op::Phi, WORD);
        cuts.push(cut);
    }
    let is_met = |wish| wish == Wish::Either || wish == Wish::Only(sign);
    let mut extensions = Vec::new();
    for (&phi, &cut) in web.iter().zip(&cuts) {
        extensions.clear();
        extensions.extend(graph.users(cut).filter(|&user| wish(graph, user).is_some_and(is_met)));
        extensions.iter().for_each(|&user| use_word(graph, user, cut, phi, sign));
    }
    let words: rustc_hash::FxHashMap<Node, Node> = cuts.iter().copied().zip(web.iter().copied()).collect();
    for &phi in web {
        for position in 0..graph.inputs(phi).len() {
            let input = graph.input(phi, position);
            let word = words.get(&input).copied().unwrap_or_else(|| graph.resize(input, WORD, sign));
            graph.set_input(phi, position, word);
        }
    }
    cuts.into_iter().for_each(|cut| graph.kill_if_unused(cut));
}

/// Makes a user of `cut`, which would have to extend it, use `word`, which is that extension.
fn use_word(graph: &mut Graph, user: Node, cut: Node, word: Node, sign: Sign) {
    match graph.op(user) {
        Op::Switch(table) => {
            let extension = if sign == Sign::Signed { Op::SExt } else { Op::ZExt };
            let mut table = SwitchTable::clone(table);
            for (value, _) in &mut table.cases {
                *value = evaluate(&extension, WORD, &[value]).expect("a constant can be extended");
            }
            graph.set_input(user, 0, word);
            graph.set_op(user, Op::Switch(table.into()), Mode::Tuple);
        }
        Op::Cmp(_) => {
            let operands = graph.operands::<2>(user);
            let words =
                operands.map(|operand| if operand == cut { word } else { graph.resize(operand, WORD, sign) });
            graph.set_inputs(user, &words);
        }
        _ if graph.mode(user) == WORD => graph.replace(user, word),
        _ => graph.set_input(user, 0, word),
    }
}
