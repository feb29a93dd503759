//! Branch weights: writing them, and keeping them true while a pass edits control flow.

use firth_analysis::{Cfg, Frequencies};
use firth_irgraph::{Graph, Mode, Node, Op, Output, Probability, SwitchTable};

use crate::PassContext;

/// What the weights of a `Switch` add up to, if they come from probabilities. It is large for precision.
const TOTAL_WEIGHT: f64 = (1 << 24) as f64;

/// Gives a `Cond` or a `Switch` weights in proportion to the share of each of its edges. Anything else is left alone,
/// and so is a branch whose shares are all zero.
///
/// An edge gets the weight zero, which says that it is never taken, only if its share is zero.
pub fn set_weights(graph: &mut Graph, branch: Node, share_of: impl Fn(Node) -> f64) {
    let shares: Vec<(Output, f64)> =
        graph.projs(branch).map(|(output, edge)| (output, share_of(edge))).collect();
    let total: f64 = shares.iter().map(|&(_, share)| share).sum();
    if total <= 0.0 {
        return;
    }
    let weighted = match graph.op(branch) {
        Op::Cond(_) => {
            let taken = shares.iter().find(|&&(output, _)| output == Output::True);
            Op::Cond(Some(probability(taken.map_or(0.0, |&(_, share)| share / total))))
        }
        Op::Switch(table) => {
            let mut table = SwitchTable::clone(table);
            table.weights.clear();
            for (output, share) in shares {
                let Output::Target(target) = output else { continue };
                let length = table.weights.len().max(target as usize + 1);
                table.weights.resize(length, 0);
                table.weights[target as usize] = switch_weight(share / total);
            }
            Op::Switch(table.into())
        }
        _ => return,
    };
    if *graph.op(branch) != weighted {
        graph.set_op(branch, weighted, Mode::Tuple);
    }
}

/// The weight of a `Switch`'s target that is taken with this chance. It is zero only if that is.
pub(crate) fn switch_weight(chance: f64) -> u32 {
    (chance * TOTAL_WEIGHT).ceil() as u32
}

/// The probability nearest to a fraction, but which is 0 or 1 only if the fraction is.
pub(crate) fn probability(fraction: f64) -> Probability {
    const STEP: f64 = 1.0 / u16::MAX as f64;
    let is_certain = fraction <= 0.0 || fraction >= 1.0;
    Probability::new(if is_certain { fraction } else { fraction.clamp(STEP, 1.0 - STEP) })
}

/// Writes what frequency oracles predict into the branches, for a pass that reads weights and not [`Frequencies`].
pub(crate) fn write_predictions(graph: &mut Graph, context: &PassContext) {
    if !context.advice().has_frequencies() {
        return;
    }
    let cfg = context.analysis::<Cfg>(graph);
    let frequencies = context.analysis::<Frequencies>(graph);
    for &block in frequencies.predicted_blocks() {
        let branch = graph.terminator(cfg.node(block)).expect("the block has exits");
        set_weights(graph, branch, |edge| {
            let position = cfg.exits(block).iter().position(|&exit| exit == edge);
            position.map_or(0.0, |position| frequencies.probabilities(block)[position].into())
        });
    }
}
