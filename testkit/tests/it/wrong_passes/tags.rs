//! Passes that give accesses false alias tags, or take tags to mean more than they do.

use firth_analysis::tags_are_compatible;
use firth_irgraph::{
    AliasTag, AliasTagData, AliasTypeData, AliasTypes, Graph, Mode, Node, Op, Opcode, Output, Program, ops,
};
use firth_transform::loops::{Declined, Loop, MAX_BLOCKS, for_each_innermost_loop};
use firth_transform::{Pass, PassError, ProgramContext, ProgramPass};

use super::{MAX_NODES, assert_is_caught, assert_is_caught_within, move_before, previous};

/// Gives every load and store a tag. Accesses for which the function gives different names are claimed not to alias.
struct Tagger(fn(&Graph, Node) -> String);

impl ProgramPass for Tagger {
    fn name(&self) -> &str {
        "tagger"
    }

    fn description(&self) -> &str {
        "Is wrong"
    }

    fn run(&self, program: &mut Program, _: &mut ProgramContext) -> Result<bool, PassError> {
        let mut types = program.alias_types.clone();
        let root = types.add_type(AliasTypeData::new("claims", Vec::new()));
        for graph in program.split_mut().1.iter_mut() {
            for node in graph.nodes_of([Opcode::Load, Opcode::Store]).collect::<Vec<_>>() {
                let ty = types.add_type(AliasTypeData::new(self.0(graph, node).as_str(), vec![(0, root)]));
                let mut op = graph.op(node).clone();
                if let Op::Load(access) | Op::Store(access) = &mut op {
                    access.tag = Some(types.add_tag(AliasTagData::new(ty, ty, 0)));
                }
                graph.set_op(node, op, Mode::Tuple);
            }
        }
        program.alias_types = types;
        Ok(true)
    }
}

fn tag_of(graph: &Graph, node: Node) -> Option<AliasTag> {
    let (Op::Load(access) | Op::Store(access)) = graph.op(node) else { return None };
    access.tag
}

fn have_incompatible_tags(types: &AliasTypes, graph: &Graph, [first, second]: [Node; 2]) -> bool {
    let tags = tag_of(graph, first).zip(tag_of(graph, second));
    tags.is_some_and(|(first, second)| !tags_are_compatible(types, first, second))
}

/// Moves a store to after its loop of one block, if no other access of the loop has a compatible tag.
fn sink_store(graph: &mut Graph, types: &AliasTypes, body: &Loop) -> Option<()> {
    let (&[_], &[leave]) = (body.blocks(), body.leaving()) else { return None };
    let is_alone = |&store: &Node| {
        let mut others = body.operations(graph).filter(|&other| other != store);
        others.all(|other| have_incompatible_tags(types, graph, [other, store]))
    };
    let is_fit = |&node: &Node| {
        let store = graph.view::<ops::Store>(node);
        store.is_some_and(|store| store.access.tag.is_some() && body.is_invariant(graph, store.address))
    };
    let store = body.operations(graph).filter(is_fit).find(is_alone)?;
    let last_memory = graph.input(body.memory_phi(graph)?, body.backedge(graph)?);
    let later_uses: Vec<_> = graph.uses(last_memory).filter(|it| !body.holds(graph, it.user)).collect();

    let (block, [_, address, value]) = (graph.split_edge(leave), graph.operands(store));
    let sunk = graph.pinned(block, graph.op(store).clone(), Mode::Tuple, &[last_memory, address, value]);
    let memory = graph.new_proj(sunk, Output::Memory, Mode::Memory);
    later_uses.into_iter().for_each(|it| graph.set_input(it.user, it.position, memory));
    graph.remove_memory_operation(store);
    graph.update_keep_alives();
    Some(())
}

#[test]
fn nothing_aliases() {
    assert_is_caught(Pass::program(Tagger(|graph, node| format!("node{}", graph.number(node)))));
}

#[test]
fn accesses_of_different_modes_do_not_alias() {
    assert_is_caught(Pass::program(Tagger(|graph, node| match graph.op(node) {
        Op::Load(access) | Op::Store(access) => format!("{:?}", access.mode),
        _ => unreachable!("only accesses get tags"),
    })));
}

#[test]
fn stores_with_incompatible_tags_are_independent() {
    let swap = Pass::from_fn("swap-stores", "Is wrong", |graph, context| {
        let types = &context.declarations().alias_types;
        let pair = graph.nodes_of([Opcode::Store]).find_map(|store| {
            let earlier = previous(graph, store).filter(|&earlier| graph.opcode(earlier) == Opcode::Store)?;
            have_incompatible_tags(types, graph, [earlier, store]).then_some((store, earlier))
        });
        Ok(pair.and_then(|(store, earlier)| move_before(graph, store, earlier)).is_some())
    });
    assert_is_caught_within(swap, MAX_NODES);
}

#[test]
fn a_store_may_leave_its_loop_past_stores_of_another_type() {
    assert_is_caught(Pass::from_fn("sink-stores", "Is wrong", |graph, context| {
        let types = &context.declarations().alias_types;
        let (mut copy, mut is_changed) = (graph.clone(), false);
        for_each_innermost_loop(&mut copy, context, MAX_BLOCKS, |graph, _, body| {
            sink_store(graph, types, body).ok_or(Declined::MayAlias)?;
            is_changed = true;
            Ok(())
        });
        if is_changed {
            *graph = copy;
        }
        Ok(is_changed)
    }));
}
