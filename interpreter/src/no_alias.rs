//! Checking the promise of a `no_alias` parameter: bytes that are accessed through it, and are written, are accessed in
//! no other way.
//!
//! An address does not remember where it came from, so only the function's own accesses are checked, and of those only the
//! ones whose address plainly comes from a parameter or a global. Those are the ones that the alias analysis tells apart.

use firth_irgraph::{Graph, Node, Op, Opcode, Output, Program, Symbol};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::value::width;
use super::{Interpreter, Stop};

/// An address that is made from more nodes than this is not traced.
const MAX_TRACED_NODES: usize = 64;

/// The way in which a function comes by an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// Through the `no_alias` parameter at this position.
    Exclusive(u32),
    /// Through another parameter, or by the name of a global.
    Shared,
}

/// What one call has done with a byte so far.
pub(super) struct History {
    first_way: Way,
    has_other_way: bool,
    is_written: bool,
}

/// Each address that an operation accesses, with whether it writes there.
fn addresses(graph: &Graph, node: Node) -> Vec<(Node, bool)> {
    match (graph.op(node), graph.inputs(node)) {
        (Op::Load(_), &[_, address]) => vec![(address, false)],
        (Op::Store(_) | Op::FillMemory(_), &[_, address, ..]) => vec![(address, true)],
        (Op::CopyMemory(_), &[_, destination, source, _]) => vec![(destination, true), (source, false)],
        _ => Vec::new(),
    }
}

/// The way of each address that is accessed and can be traced. There are none unless a parameter is `no_alias`.
pub(super) fn ways(program: &Program, graph: &Graph) -> FxHashMap<Node, Way> {
    if !program.signature(graph.function()).parameters.iter().any(|parameter| parameter.no_alias) {
        return FxHashMap::default();
    }
    let accessed = graph.nodes().flat_map(|node| addresses(graph, node));
    accessed.filter_map(|(address, _)| Some((address, way_of(program, graph, address)?))).collect()
}

fn way_of(program: &Program, graph: &Graph, address: Node) -> Option<Way> {
    let parameters = &program.signature(graph.function()).parameters;
    let (mut pending, mut seen, mut ways) = (vec![address], Vec::new(), Vec::new());
    while let Some(node) = pending.pop() {
        if seen.contains(&node) {
            continue;
        }
        seen.push(node);
        match (graph.op(node), graph.inputs(node)) {
            _ if seen.len() > MAX_TRACED_NODES => return None,
            (Op::Offset | Op::Sel(_) | Op::SelElement(_), &[base, ..]) => pending.push(base),
            (Op::Phi, choices) | (Op::Mux, [_, choices @ ..]) => pending.extend(choices),
            (Op::SymConst(Symbol::Address(_)), _) => ways.push(Way::Shared),
            (&Op::Proj(Output::Value(position)), &[tuple]) if graph.opcode(tuple) == Opcode::Start => {
                ways.push(if parameters[position as usize].no_alias {
                    Way::Exclusive(position)
                } else {
                    Way::Shared
                });
            }
            _ => return None,
        }
    }
    ways.first().copied().filter(|&first| ways.iter().all(|&way| way == first))
}

impl Interpreter<'_> {
    /// Notes the accesses of an operation that has just completed.
    pub(super) fn check_no_alias(&mut self, code: &Code, node: Node) -> Result<(), Stop> {
        let graph = &*code.graph;
        for (address, writes) in addresses(graph, node) {
            let (Some(&way), Some(start)) = (code.ways.get(&address), self.value(address).to_u64()) else {
                continue;
            };
            let size = match *graph.op(node) {
                Op::Load(access) | Op::Store(access) => width(self.types(), access.mode).div_ceil(8),
                _ => self.word(*graph.inputs(node).last().expect("a copy or a fill has a size"), "a size")?,
            };
            for byte in start..start + size {
                let first = History { first_way: way, has_other_way: false, is_written: false };
                let history = self.frame_mut().histories.entry(byte).or_insert(first);
                history.has_other_way |= way != history.first_way;
                history.is_written |= writes;
                if history.has_other_way && history.is_written {
                    return Err(Stop::undefined(format_args!(
                        "the byte at {byte:#x} is written, and is accessed both through a `no_alias` parameter and in another way"
                    )));
                }
            }
        }
        Ok(())
    }
}
