//! A copy of the original with a call of [`PROBE`] before each access and each call.

use firth_irgraph::{CallSite, Graph, Mode, Name, Node, Op, Opcode, Output, Program, Signature};

use super::hints::{Hints, constants_in};

/// `fn(site: i32, address: ptr, root: ptr, size: index)`.
pub(super) const PROBE: &str = "firth.probe";

/// A node with a probe before it.
pub(super) enum Site {
    /// With the mode of a load, and the size of the slot that the address is an offset from, if it is.
    Access {
        loaded: Option<(Mode, Hints)>,
        slot_size: Option<u64>,
    },
    Call {
        result: Option<(Mode, Hints)>,
    },
}

pub(super) struct Sites {
    pub sites: Vec<Site>,
    pub parameters: Vec<Hints>,
    pub constants: Vec<i64>,
}

/// A copy of the program with probes in all its graphs.
pub(super) fn add_probes(program: &Program, function: &Name) -> (Program, Sites) {
    let mut probed = program.clone();
    let (types, index) = (probed.types(), probed.data_layout().index_mode());
    let signature =
        Signature::new([Mode::I32, Mode::Ptr, Mode::Ptr, index].map(|mode| types.of_mode(mode)), None);
    let probe = probed.add_function(PROBE, signature);

    let main = program
        .find(function)
        .and_then(|function| program.graph(function))
        .expect("the stage has its function");
    let parameter_hints =
        |index: u32| main.find_proj(main.start(), Output::Value(index)).map(|proj| Hints::of(main, proj));
    let parameters = (0..program.signature(main.function()).parameters.len() as u32)
        .map(|index| parameter_hints(index).unwrap_or_default());
    let mut sites =
        Sites { sites: Vec::new(), parameters: parameters.collect(), constants: constants_in(main) };
    for graph in program.graphs().iter() {
        let mut copy = graph.clone();
        for node in graph.nodes() {
            for (site, address, size) in sites_of(program, graph, node) {
                let size = size.unwrap_or_else(|bytes| copy.int(index, bytes as i64));
                let inputs = [
                    copy.memory_input(node),
                    copy.address(probe),
                    copy.int(Mode::I32, sites.sites.len() as i64),
                    address,
                    root_of(graph, address),
                    size,
                ];
                let call = copy.pinned(
                    copy.block_of(node),
                    Op::Call(CallSite::new(probed.entity(probe).ty)),
                    Mode::Tuple,
                    &inputs,
                );
                let memory = copy.new_proj(call, Output::Memory, Mode::Memory);
                copy.set_input(node, 0, memory);
                sites.sites.push(site);
            }
        }
        probed.set_graph(copy);
    }
    (probed, sites)
}

fn root_of(graph: &Graph, mut address: Node) -> Node {
    while matches!(graph.opcode(address), Opcode::Offset | Opcode::Sel | Opcode::SelElement) {
        address = graph.input(address, 0);
    }
    address
}

/// The probes that a node needs, each with an address and with a size: a node, or else a number.
fn sites_of(program: &Program, graph: &Graph, node: Node) -> Vec<(Site, Node, Result<Node, u64>)> {
    let size_of = |ty| program.types().layout(ty).map_or(0, |layout| layout.size);
    let result =
        || graph.find_proj(node, Output::Value(0)).map(|proj| (graph.mode(proj), Hints::of(graph, proj)));
    let access = |address: Node, loaded, size| {
        let slot_size = if let Op::Slot(storage) = graph.op(root_of(graph, address)) {
            Some(size_of(storage.ty))
        } else {
            None
        };
        (Site::Access { loaded, slot_size }, address, size)
    };
    let bytes = |mode| {
        Err(program
            .data_layout()
            .bits(mode)
            .map_or_else(|| size_of(program.types().of_mode(mode)), |bits| bits.div_ceil(8)))
    };
    match (graph.op(node), graph.inputs(node)) {
        (Op::Load(how) | Op::CompareExchange(how), &[_, address, ..]) => {
            vec![access(address, result(), bytes(how.mode))]
        }
        (Op::AtomicUpdate(atomic), &[_, address, _]) => {
            vec![access(address, result(), bytes(atomic.access.mode))]
        }
        (Op::Store(how), &[_, address, _]) => vec![access(address, None, bytes(how.mode))],
        (Op::CopyMemory(_), &[_, destination, source, size]) => {
            vec![access(source, None, Ok(size)), access(destination, None, Ok(size))]
        }
        (Op::FillMemory(_), &[_, destination, _, size]) => vec![access(destination, None, Ok(size))],
        (Op::Call(_), &[_, callee, ..]) => vec![(Site::Call { result: result() }, callee, Err(0))],
        _ => Vec::new(),
    }
}
