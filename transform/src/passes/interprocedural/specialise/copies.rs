//! Making the copies. Each begins as a function that calls the original with the constants, and that call is inlined.
//!
//! A copy keeps the original's signature, and ignores the parameters that it knows.

use firth_irgraph::{
    CallRules, CallSite, Entity, EntityData, Graph, Linkage, Mode, Name, Node, Op, Opcode, Output, Program,
};
use rustc_hash::FxHashMap;

use super::arguments::{CALLEE, KnownArgument, without_round_trip};
use crate::inlining::{Callee, inline_call};
use crate::passes::Fold;
use crate::toolkit::attributes::{attributes_of, edit_call_site, has_rule};
use crate::{GraphPass, PassContext, ProgramContext};

/// A function, and what some of its arguments are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Specialisation {
    pub(super) function: Entity,
    pub(super) arguments: Vec<KnownArgument>,
}

pub(super) struct Copies {
    max_copies: usize,
    /// `None` for what has been tried in vain.
    made: FxHashMap<Specialisation, Option<Entity>>,
    counts: FxHashMap<Entity, usize>,
    new: Vec<Entity>,
}

impl Copies {
    pub(super) fn new(max_copies: usize) -> Self {
        Self { max_copies, made: FxHashMap::default(), counts: FxHashMap::default(), new: Vec::new() }
    }

    /// The copies that have been made since this was last asked.
    pub(super) fn take_new(&mut self) -> Vec<Entity> {
        std::mem::take(&mut self.new)
    }

    /// Makes a call go to the copy for a specialisation, and tells whether it could.
    pub(super) fn redirect(
        &mut self,
        program: &mut Program,
        context: &mut ProgramContext,
        caller: Entity,
        call: Node,
        wanted: Specialisation,
    ) -> bool {
        let graph = program.graph(caller).expect("a caller is defined");
        let site = graph.call_site(call).expect("the node is a call");
        // A call of another type may put its arguments elsewhere.
        if site.signature != program.entity(wanted.function).ty || !context.permit("calls") {
            return false;
        }
        let Some(copy) = self.copy_for(program, wanted) else { return false };
        let graph = program.split_mut().1.get_mut(caller).expect("a caller is defined");
        let address = graph.address(copy);
        set_callee(graph, call, address);
        true
    }

    fn copy_for(&mut self, program: &mut Program, wanted: Specialisation) -> Option<Entity> {
        if let Some(&known) = self.made.get(&wanted) {
            return known;
        }
        let count = self.counts.entry(wanted.function).or_default();
        *count += 1;
        let copy = if *count <= self.max_copies { make(program, &wanted) } else { None };
        self.new.extend(copy);
        self.made.insert(wanted, copy);
        copy
    }
}

fn set_callee(graph: &mut Graph, call: Node, address: Node) {
    let old = graph.callee_address(call);
    graph.set_input(call, CALLEE, address);
    // An unused address would keep the original alive.
    if !graph.has_users(old) {
        graph.kill(old);
    }
    edit_call_site(graph, call, |site| site.callees = None);
}

fn make(program: &mut Program, wanted: &Specialisation) -> Option<Entity> {
    let body = program.graph(wanted.function)?;
    Callee::new(body).check_is_free_to_move(program, attributes_of(program, body)).ok()?;
    let signature = program.signature(wanted.function);
    if signature.variadic_from.is_some() || signature.parameters.iter().any(|it| it.by_value.is_some()) {
        return None;
    }
    let original = program.entity(wanted.function);
    // Inlining would make an ordinary call of one that must be a tail call.
    let must_tail_call = body.nodes_of([Opcode::Call]).any(|call| has_rule(body, call, CallRules::MUST_TAIL));
    if original.section.is_some() || must_tail_call {
        return None;
    }
    let mut data = EntityData::new(original.ty, original.kind.clone());
    data.linkage = Linkage::Internal;
    data.dso_local = true;
    data.location = original.location;
    let name = free_name(program, wanted.function);
    let copy = program.add_entity(name, data);

    let (graph, call) = forwarding_graph(program, copy, wanted);
    program.set_graph(graph);
    if inline_call(program, copy, call).is_err() {
        program.remove_entity(copy);
        return None;
    }
    let (declarations, graphs) = program.split_mut();
    let graph = graphs.get_mut(copy).expect("it has just got its graph");
    // The constants must come out of their structs before the copy's own calls are looked at.
    Fold.run(graph, &mut PassContext::new(declarations)).expect("folding cannot fail");
    graph.set_current_location(None);
    for call in graph.nodes_of([Opcode::Call]).collect::<Vec<_>>() {
        let address = without_round_trip(graph, graph.callee_address(call));
        graph.set_input(call, CALLEE, address);
    }
    let unused: Vec<Node> =
        graph.nodes_of([Opcode::SymConst]).filter(|&node| !graph.has_users(node)).collect();
    graph.kill_all(&unused);
    Some(copy)
}

fn free_name(program: &Program, original: Entity) -> Name {
    let mut names = (1..).map(|number| {
        [program.name(original).as_bytes(), format!(".specialised.{number}").as_bytes()].concat()
    });
    names.find(|name| program.find(name).is_none()).expect("some name is free").as_slice().into()
}

/// A graph for the copy that only calls the original, and that call.
fn forwarding_graph(program: &Program, copy: Entity, wanted: &Specialisation) -> (Graph, Node) {
    let signature = program.signature(copy);
    let mode_of = |ty| program.types().mode(ty).expect("parameters and results are values");
    let mut graph = Graph::new(copy);
    let (start, block) = (graph.start(), graph.start_block());
    let mut inputs = vec![graph.proj(start, Output::Memory, Mode::Memory), graph.address(wanted.function)];
    for (index, parameter) in signature.parameters.iter().enumerate() {
        inputs.push(match wanted.arguments.iter().find(|known| known.index == index) {
            Some(known) => known.build(&mut graph),
            None => graph.proj(start, Output::Value(index as u32), mode_of(parameter.ty)),
        });
    }
    let call = graph.pinned(block, Op::Call(CallSite::new(program.entity(copy).ty)), Mode::Tuple, &inputs);
    let mut results = vec![graph.new_proj(call, Output::Memory, Mode::Memory)];
    results.extend(signature.result.map(|result| graph.new_proj(call, Output::Value(0), mode_of(result.ty))));
    let exit = graph.pinned(block, Op::Return, Mode::Control, &results);
    graph.push_input(graph.end_block(), exit);
    (graph, call)
}
