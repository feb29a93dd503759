//! Brings a copy of the program to a form in which each node is a few instructions in a known block.

use firth_analysis::verify_program;
use firth_irgraph::{Declarations, Entity, Graph, Node, Op, Opcode, Output, Program};
use firth_transform::{
    LoweringOptions, Pass, PassContext, ProgramContext, guard_hierarchies, lowerings, program_lowerings,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Result, WriteError, selectors};

pub(super) struct Prepared {
    /// Its graphs are placed. They do not verify, since each `Resume` has its selector as a third input.
    pub program: Program,
    /// The functions that LLVM must not inline.
    pub never_inlined: FxHashSet<Entity>,
}

pub(super) fn prepare(original: &Program) -> Result<Prepared> {
    verify_program(original).map_err(WriteError::new)?;
    let (target, pointer_bits) = (original.target(), original.data_layout().pointer_bits);
    if pointer_bits != target.data_layout().pointer_bits {
        return Err(WriteError::new(format!(
            "LLVM has no {target} whose addresses have {pointer_bits} bits"
        )));
    }
    let mut program = original.clone();
    for lowering in program_lowerings() {
        let Pass::Program(lowering) = lowering else { unreachable!("these lowerings work on the program") };
        lowering.run(&mut program, &mut ProgramContext::default()).map_err(WriteError::new)?;
    }
    guard_hierarchies(&mut program);

    let lowerings = lowerings(LoweringOptions::default());
    let (declarations, graphs) = program.split_mut();
    let graphs: Vec<&mut Graph> = graphs.iter_mut().collect();
    let outcomes: Vec<(Entity, Result<bool>)> = graphs
        .into_par_iter()
        .map(|graph| (graph.function(), prepare_graph(graph, declarations, &lowerings)))
        .collect();
    let mut never_inlined = FxHashSet::default();
    for (function, outcome) in outcomes {
        let may_be_inlined = outcome.map_err(|error| error.within(&program, function, None))?;
        if !may_be_inlined {
            never_inlined.insert(function);
        }
    }
    Ok(Prepared { program, never_inlined })
}

/// Returns whether LLVM may inline the function.
fn prepare_graph(graph: &mut Graph, declarations: &Declarations, lowerings: &[Pass]) -> Result<bool> {
    let mut context = PassContext::new(declarations);
    let mut lower = |name: &str, graph: &mut Graph| {
        let found = lowerings.iter().find(|pass| pass.name() == name).and_then(Pass::as_graph);
        found.expect("it is a built-in graph pass").run(graph, &mut context).map_err(WriteError::new)
    };
    drop_edges_that_catch_nothing(graph);
    graph.remove_unreachable_blocks();
    graph.expand_custom_nodes(|_| true);
    lower("lower-symbols", graph)?;

    // A user's own code motion is kept. The edits here move no floating node, and add only constants.
    let was_placed = graph.is_placed();
    split_edges(graph);
    let may_be_inlined = selectors::attach(graph);
    if was_placed {
        graph.mark_placed();
    }
    lower("place-code", graph)?;
    Ok(may_be_inlined)
}

/// A `landingpad` needs a clause.
fn drop_edges_that_catch_nothing(graph: &mut Graph) {
    let catches_nothing = |&call: &Node| {
        let clauses = graph.call_site(call).and_then(|site| site.clauses.as_ref());
        clauses.is_some_and(|clauses| clauses.is_empty()) && graph.has_exception_edge(call)
    };
    let calls: Vec<Node> = graph.nodes_of([Opcode::Call]).filter(catches_nothing).collect();
    for call in calls {
        let always = graph.constant(true);
        graph.branch_instead_of_throwing(call, always, None);
    }
}

/// Gives a block of its own to each edge that LLVM cannot tell from the others that enter the same block.
fn split_edges(graph: &mut Graph) {
    let mut edges = Vec::new();
    for block in graph.nodes_of([Opcode::Block]).filter(|&block| block != graph.end_block()) {
        let has_phis = graph.phis(block).any(|phi| graph.mode(phi).is_data());
        let is_join = graph.inputs(block).len() > 1;
        for &edge in graph.inputs(block) {
            let terminator = graph.skip_proj(edge);
            let needs_own_block = match (graph.op(terminator), graph.op(edge)) {
                // A landing pad has one call's clauses, and a block's name tells which label it has.
                (_, Op::Proj(Output::Exception)) | (Op::IJmp, _) => is_join || has_phis,
                // A `phi` names the block that an edge comes from, and one target of a `Switch` may be many edges.
                (Op::Switch(_), _) => has_phis,
                (Op::Cond(_), _) => {
                    has_phis && graph.successors(graph.block_of(edge)).all(|next| next == block)
                }
                _ => false,
            };
            if needs_own_block {
                edges.push(edge);
            }
        }
    }
    for edge in edges {
        graph.set_current_location(graph.location(edge));
        graph.split_edge(edge);
    }
}
