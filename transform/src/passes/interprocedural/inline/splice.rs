//! Putting a callee's body in the place of a call.

use firth_irgraph::{Declarations, Entity, Graph, Inlining, Mode, Node, Op, Opcode, Output, Region, Symbol};

use super::reached::Reached;

/// The function that a node calls by name, if its body may stand in for the call as far as declarations tell.
pub(super) fn direct_callee(declarations: &Declarations, graph: &Graph, call: Node) -> Option<Entity> {
    let Op::Call(site) = graph.op(call) else { return None };
    let &Op::SymConst(Symbol::Address(callee)) = graph.op(graph.input(call, 1)) else { return None };
    let (data, caller) = (declarations.entity(callee), declarations.entity(graph.function()).as_function()?);
    let (function, types) = (data.as_function()?, declarations.types());
    let (used, declared) = (types.signature(site.signature)?, types.signature(data.ty)?);
    let modes = |signature: &firth_irgraph::Signature| {
        let passed = |parameter: &firth_irgraph::Parameter| {
            types.mode(parameter.ty).filter(|_| parameter.by_value.is_none())
        };
        Some((
            signature.parameters.iter().map(passed).collect::<Option<Vec<Mode>>>()?,
            signature.result.as_ref().map(passed),
        ))
    };
    let is_possible = function.inlining != Inlining::Never
        && !data.is_replaceable()
        && !function.returns_twice
        && declared.variadic_from.is_none()
        && (function.personality.is_none() || function.personality == caller.personality)
        && !graph.has_exception_edge(call);
    (is_possible && modes(used)? == modes(declared)?).then_some(callee)
}

/// Whether a body can do without a frame and labels of its own.
pub(super) fn can_be_spliced(callee: &Graph) -> bool {
    use Opcode::{Alloc, Call, FrameAddress, IJmp, ReturnAddress, SymConst, VaStart};
    callee.nodes_of([IJmp, SymConst, VaStart, FrameAddress, ReturnAddress, Call, Alloc]).all(|node| {
        match callee.op(node) {
            Op::IJmp
            | Op::SymConst(Symbol::Label(..))
            | Op::VaStart
            | Op::FrameAddress
            | Op::ReturnAddress => false,
            Op::Call(site) => !site.returns_twice,
            Op::Alloc(storage) => storage.region != Region::Stack,
            _ => true,
        }
    })
}

/// Replaces the call, and returns the calls that came with the body. It may leave unreachable blocks.
pub(super) fn splice(graph: &mut Graph, call: Node, callee: &Graph) -> Vec<Node> {
    graph.set_current_location(graph.location(call));
    let split = graph.split_block_before(call);
    let bind = |(output, proj)| {
        (proj, graph.input(call, if let Output::Value(index) = output { 2 + index as usize } else { 0 }))
    };
    let bindings: Vec<(Node, Node)> = callee.projs(callee.start()).map(bind).collect();
    let Reached { blocks, decided } = Reached::by(graph, call, callee);
    let copies = graph.copy_region_from(callee, &blocks, &bindings);
    let image = |node| copies.get(node).expect("what is reached is copied");
    decided.into_iter().for_each(|edge| _ = graph.make_unconditional(image(edge)));
    graph.set_inputs(split.lower, &[]);
    graph.push_input(image(callee.start_block()), split.jump);
    let (returns, others): (Vec<Node>, Vec<Node>) = callee
        .inputs(callee.end_block())
        .iter()
        .filter_map(|&exit| copies.get(exit))
        .partition(|&exit| *graph.op(exit) == Op::Return);
    others.into_iter().for_each(|exit| graph.push_input(graph.end_block(), exit));
    rejoin(graph, call, split.lower, &returns);
    let calls: Vec<Node> = copies
        .pairs()
        .iter()
        .map(|pair| pair.1)
        .filter(|&copy| graph.contains(copy) && matches!(graph.op(copy), Op::Call(_)))
        .collect();
    calls.iter().for_each(|&inner| forget_tail(graph, inner));
    calls
}

/// Leads the returns to the block after the call, and gives the call's users what they return.
fn rejoin(graph: &mut Graph, call: Node, block: Node, returns: &[Node]) {
    for &exit in returns {
        let jump = graph.pinned(graph.block_of(exit), Op::Jmp, Mode::Control, &[]);
        graph.push_input(block, jump);
    }
    for (output, proj) in graph.projs(call).collect::<Vec<_>>() {
        let values: Vec<Node> =
            returns.iter().map(|&exit| graph.input(exit, usize::from(output != Output::Memory))).collect();
        let merged = match values[..] {
            [only] => only,
            _ => graph.pinned(block, Op::Phi, graph.mode(proj), &values),
        };
        graph.replace(proj, merged);
    }
    graph.kill_all(returns);
    graph.kill(call);
}

/// What the callee passes on may now lie in the caller's own frame.
fn forget_tail(graph: &mut Graph, call: Node) {
    if let Op::Call(site) = graph.op(call)
        && site.tail
    {
        let mut site = site.clone();
        site.tail = false;
        graph.set_op(call, Op::Call(site), Mode::Tuple);
    }
}
