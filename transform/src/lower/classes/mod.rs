//! `lower-classes`: tags become the addresses of method tables, and the operations on classes read those.
//!
//! A table's first word is its class's number in the [`Hierarchy`], counted from 1. A test for a class compares
//! that with a range, and a test for an interface looks it up in a set of bits. Null is tested as an object
//! whose number is 0, so every operation takes constant time and has no branch.
//!
//! ```text
//! object -> | tag | fields ...           SelMethod  =>  Load [Load [object] + slot]
//!              |                         InstOf     =>  Load [Load [object]] - first < count
//!              v
//!           | number | slot 1 | slot 2 ...
//! ```

mod claims;
mod guard;
mod tables;

use firth_analysis::Hierarchy;
use firth_irgraph::{
    Access, Align, Constant, ConstantKind, Declarations, Entity, EntityKind, Mode, Node, Op, Output, Program,
    Relation, Symbol, Type, TypeKind, Types,
};
use rustc_hash::FxHashMap;

pub(crate) use self::claims::claim_hierarchies;
pub use self::guard::guard_hierarchies;
use self::tables::{Needs, Tables};
use super::effects::Chain;
use super::emit::{Emitter, find};
use super::faults;
use super::word::Word;
use crate::PassError;

pub(super) fn is_about_classes(op: &Op) -> bool {
    matches!(op, Op::SelMethod(_) | Op::InstOf(_) | Op::Cast(_) | Op::SymConst(Symbol::Tag(_)))
}

pub(super) fn lower(program: &mut Program) -> Result<usize, PassError> {
    if program.types().classes().next().is_none() {
        return Ok(0);
    }
    let word = Word::of(program.target().description());
    let (declarations, graphs) = program.split_mut();
    let mut needs = Needs::default();
    let mut count = 0;
    for graph in graphs.iter_mut() {
        count += make_objects_and_tests_explicit(&mut Emitter::new(graph, word), declarations.types());
        for node in graph.nodes() {
            needs.note(graph, node);
        }
    }
    let tagged = constants_with_tags(program, &mut needs);
    let hierarchy = Hierarchy::new(program);
    count += claims::claim_with(program, &hierarchy, needs.tags.iter().copied().collect())?;
    let tables = Tables::new(program, &hierarchy, &needs);
    replace_tags(program, &tagged, &tables);
    let (_, graphs) = program.split_mut();
    for graph in graphs.iter_mut() {
        let work = find(graph, |node| is_about_classes(graph.op(node)));
        let e = &mut Emitter::new(graph, word);
        for &node in &work {
            lower_node(e, &hierarchy, &tables, node);
        }
        count += work.len();
    }
    Ok(count + tagged.len())
}

/// Leaves no `Alloc` of a class, and no exception edge on an operation on classes.
fn make_objects_and_tests_explicit(e: &mut Emitter, types: &Types) -> usize {
    let makes_object = |op: &Op| matches!(op, Op::Alloc(storage) if types.class(storage.ty).is_some());
    let tuples = find(e.graph, |node| {
        let op = e.graph.op(node);
        (is_about_classes(op) || makes_object(op)) && e.graph.mode(node) == Mode::Tuple
    });
    let mut count = faults::lower(e, types, &tuples);
    for node in tuples {
        if makes_object(e.graph.op(node)) {
            e.locate_at(node);
            let memory = e.graph.proj(node, Output::Memory, Mode::Memory);
            let tagged = store_tag(e, types, node, e.graph.block_of(node));
            // All that came after the allocation follows the store of the tag, but for that store itself.
            e.graph.replace_uses(memory, tagged);
            e.graph.set_input(e.graph.skip_proj(tagged), 0, memory);
            count += 1;
        }
    }
    count
}

/// Makes an `Alloc` of a class one of mere bytes, stores the tag in a block, and returns the memory after that.
pub(super) fn store_tag(e: &mut Emitter, types: &Types, alloc: Node, block: Node) -> Node {
    let graph = &mut *e.graph;
    let Op::Alloc(mut storage) = *graph.op(alloc) else { unreachable!("only an Alloc makes an object") };
    let tag = graph.floating(Op::SymConst(Symbol::Tag(storage.ty)), Mode::Ptr, &[]);
    let size = types.layout(storage.ty).expect("a verified Alloc has a size").size;
    storage.ty = types.intern(TypeKind::Array(types.int(8), size)).expect("it is as large as the class");
    graph.set_op(alloc, Op::Alloc(storage), Mode::Tuple);
    let inputs = [
        graph.proj(alloc, Output::Memory, Mode::Memory),
        graph.proj(alloc, Output::Value(0), Mode::Ptr),
        tag,
    ];
    let store = graph.pinned(block, Op::Store(e.word.access(Mode::Ptr)), Mode::Tuple, &inputs);
    graph.new_proj(store, Output::Memory, Mode::Memory)
}

fn lower_node(e: &mut Emitter, hierarchy: &Hierarchy, tables: &Tables, node: Node) {
    e.locate_at(node);
    if let Op::SymConst(Symbol::Tag(class)) = *e.graph.op(node) {
        let address = e.graph.address(tables.table(class));
        return e.graph.replace(node, address);
    }
    let mut chain = Chain::before(e.graph, node);
    if e.graph.find_proj(node, Output::Value(0)).is_none() {
        return chain.replace(e.graph, node, None);
    }
    let [_memory, object] = e.graph.operands(node);
    let value = match *e.graph.op(node) {
        Op::SelMethod(method) => {
            let access = e.word.access(Mode::Ptr);
            let table = chain.load(e, access, object, 0, Mode::Ptr);
            let offset = tables.slot(hierarchy.root(method)) as u64 * e.word.bytes();
            chain.load(e, access, table, offset, Mode::Ptr)
        }
        Op::InstOf(ty) => test_instance(e, &mut chain, hierarchy, tables, ty, object),
        _ => object,
    };
    chain.replace(e.graph, node, Some(value));
}

fn test_instance(
    e: &mut Emitter,
    chain: &mut Chain,
    hierarchy: &Hierarchy,
    tables: &Tables,
    ty: Type,
    object: Node,
) -> Node {
    if hierarchy.ranges(ty).is_empty() {
        return e.graph.constant(false);
    }
    let is_null = faults::compare_with_null(e, Relation::EQ, object);
    let stand_in = e.graph.address(tables.null_object());
    let object = e.mux(is_null, stand_in, object);
    let table = chain.load(e, e.word.access(Mode::Ptr), object, 0, Mode::Ptr);
    let number = chain.load(e, e.word.access(e.word.mode()), table, 0, e.word.mode());
    if let [range] = hierarchy.ranges(ty) {
        let distance = e.immediate(Op::Sub, number, tables::stored_number(range.start) as i64);
        return e.test(Relation::ULT, distance, range.len() as i64);
    }
    // The class's bit is `number % 8` of the byte at `number / 8`.
    let members = e.graph.address(tables.members(ty));
    let index = e.immediate(Op::LShr, number, u8::BITS.ilog2());
    let address = e.offset(members, index);
    let byte = chain.load(e, Access::new(Mode::I8, Align::BYTE), address, 0, Mode::I8);
    let byte = e.convert_to_word(byte);
    let position = e.immediate(Op::And, number, u8::BITS - 1);
    let shifted = e.binary(Op::LShr, byte, position);
    e.convert(shifted, Mode::I1)
}

/// The initialiser of a global, or the target of an alias.
fn held_constant(declarations: &Declarations, entity: Entity) -> Option<Constant> {
    match &declarations.entity(entity).kind {
        EntityKind::Global(global) => global.initialiser,
        EntityKind::Alias(target) => Some(*target),
        _ => None,
    }
}

/// The constants in initialisers that have a tag in them, each after its parts.
fn constants_with_tags(declarations: &Declarations, needs: &mut Needs) -> Vec<Constant> {
    let held = declarations.entities().filter_map(|entity| held_constant(declarations, entity));
    let mut pending: Vec<(Constant, bool)> = held.map(|constant| (constant, false)).collect();
    let mut has_tag = FxHashMap::default();
    let mut found = Vec::new();
    while let Some((constant, parts_are_done)) = pending.pop() {
        let kind = declarations.constants().kind(constant);
        if has_tag.contains_key(&constant) {
            continue;
        }
        if !parts_are_done {
            pending.push((constant, true));
            pending.extend(kind.parts().iter().map(|&part| (part, false)));
            continue;
        }
        let is_tagged = if let ConstantKind::Symbol(Symbol::Tag(class)) = *kind {
            needs.note_tag(class);
            true
        } else {
            kind.parts().iter().any(|part| has_tag[part])
        };
        has_tag.insert(constant, is_tagged);
        if is_tagged {
            found.push(constant);
        }
    }
    found
}

/// Rebuilds the constants that have tags with the addresses of tables, and gives the entities the new ones.
fn replace_tags(program: &mut Program, tagged: &[Constant], tables: &Tables) {
    let mut images = FxHashMap::default();
    for &constant in tagged {
        let image = |part: &Constant| *images.get(part).unwrap_or(part);
        let kind = match program.constants().kind(constant) {
            ConstantKind::Symbol(Symbol::Tag(class)) => {
                ConstantKind::Symbol(Symbol::Address(tables.table(*class)))
            }
            ConstantKind::Elements(parts) => ConstantKind::Elements(parts.iter().map(image).collect()),
            ConstantKind::Expression(op, parts) => {
                ConstantKind::Expression(op.clone(), parts.iter().map(image).collect())
            }
            ConstantKind::Member(position, member) => ConstantKind::Member(*position, image(member)),
            other => other.clone(),
        };
        images.insert(constant, program.constants().intern(program.constants().ty(constant), kind));
    }
    for entity in program.entities().collect::<Vec<_>>() {
        let Some(&image) = held_constant(program, entity).and_then(|held| images.get(&held)) else {
            continue;
        };
        match &mut program.entity_mut(entity).kind {
            EntityKind::Global(global) => global.initialiser = Some(image),
            kind => *kind = EntityKind::Alias(image),
        }
    }
}
