//! What the users of a value suggest that it might be.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode};
use rustc_hash::FxHashSet;

/// How many users of a value, and of what is computed from it, are looked at.
const USERS_SEARCHED: usize = 48;

#[derive(Clone, Default)]
pub(super) struct Hints {
    /// The numbers that it is compared with, switched on or masked by.
    pub numbers: Vec<i64>,
    pub is_called: bool,
    pub is_tested_for_null: bool,
    /// It is compared with another address.
    pub is_compared: bool,
}

impl Hints {
    pub fn of(graph: &Graph, value: Node) -> Self {
        let mut hints = Self::default();
        // Each with what has been added to the value on the way.
        let (mut pending, mut seen) =
            (std::collections::VecDeque::from([(value, 0i64)]), FxHashSet::default());
        while let Some((node, added)) = pending.pop_front() {
            for edge in graph.uses(node).take_while(|_| seen.len() < USERS_SEARCHED).collect::<Vec<_>>() {
                let user = edge.user;
                let constant = graph.inputs(user).iter().find_map(|&input| graph.as_i64(input));
                match (graph.op(user), constant) {
                    _ if !seen.insert(user) => {}
                    (Op::Cmp(_), Some(0)) if graph.mode(node) == Mode::Ptr => hints.is_tested_for_null = true,
                    (Op::Cmp(_), Some(number)) => hints.numbers.push(number.wrapping_sub(added)),
                    (Op::Cmp(_), None) => hints.is_compared = true,
                    (Op::Switch(table), _) => {
                        hints.numbers.extend(
                            table
                                .cases
                                .iter()
                                .filter_map(|(case, _)| Some(case.to_i64()?.wrapping_sub(added))),
                        );
                    }
                    (Op::And, Some(mask)) => {
                        hints.numbers.push(mask);
                        pending.push_back((user, added));
                    }
                    (Op::Add, Some(addend)) => pending.push_back((user, added.wrapping_add(addend))),
                    (Op::ZExt | Op::SExt | Op::Trunc | Op::Phi | Op::Mux | Op::Freeze, _) => {
                        pending.push_back((user, added))
                    }
                    (Op::Call(_), _) if edge.position == 1 => hints.is_called = true,
                    _ => {}
                }
            }
        }
        hints
    }
}

/// The integer constants that a graph compares, masks and switches with.
pub(super) fn constants_in(graph: &Graph) -> Vec<i64> {
    let decides =
        |node: &Node| graph.users(*node).any(|user| matches!(graph.opcode(user), Opcode::Cmp | Opcode::And));
    graph
        .nodes_of([Opcode::Const])
        .filter(decides)
        .filter(|&node| graph.mode(node).is_int())
        .filter_map(|node| graph.as_i64(node))
        .collect()
}
