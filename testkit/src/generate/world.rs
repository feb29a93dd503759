//! The declarations that a program's functions share, and the making of a whole program.
//!
//! A builder borrows the declarations, so all that a function might use is declared first, and what none has used is
//! removed at the end. A program computes in a *palette* of four modes, so that its values meet often.

use firth_irgraph::{
    AliasTypes, Entity, EntityKind, Graph, Linkage, Mode, Op, Program, Scalar, Signature, Symbol, TlsModel,
    Type, TypeKind,
};

use super::bytes::Strings;
use super::classes::Classes;
use super::functions::{self, Callee};
use super::recipe::{Choices, Kind, when};
use super::routines::{self, Routines};
use super::tags::Tags;
use super::{Case, Features, arrays, compounds, scalars};

pub(super) const OBSERVE_INT: &str = "observe_int";
pub(super) const OBSERVE_FLOAT: &str = "observe_float";
const HELPERS: usize = 3;

/// What a program has more of than others do. A fault often needs two statements of a kind to meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Theme {
    Mixed,
    Arrays,
    Calls,
}

pub(super) struct World<'a> {
    pub(super) features: &'a Features,
    pub(super) theme: Theme,
    /// An integer of a usual width, a float if there are any, and two more integers.
    pub(super) palette: [Mode; 4],
    /// The mode of offsets and sizes.
    pub(super) index_mode: Mode,
    pub(super) observe_int: Entity,
    pub(super) observe_float: Entity,
    /// The type of every object: two halves of 16 bytes, aligned to 8.
    pub(super) record: Type,
    pub(super) halves: [Entity; 2],
    /// Two external objects and an internal one.
    pub(super) globals: [Entity; 3],
    /// An object of which each thread has its own.
    pub(super) thread_local: Entity,
    pub(super) arrays: [Entity; 2],
    /// A read-only object.
    pub(super) table: Entity,
    /// An internal global that always holds the address of one of the `globals`.
    pub(super) link: Entity,
    pub(super) aggregate: Type,
    /// Functions with fixed bodies, which they get only if they are called.
    pub(super) relay: Entity,
    pub(super) variadic: Entity,
    pub(super) raise_if: Entity,
    pub(super) personality: Entity,
    pub(super) strings: Strings,
    pub(super) tags: Tags,
    pub(super) routines: Routines,
    pub(super) classes: Option<Classes>,
    pub(super) helpers: [Option<Callee>; HELPERS],
}

pub(super) fn build_case(choices: &mut Choices, features: &Features) -> Case {
    let mut program = Program::new(features.target);
    let mut world = World::declare(&mut program, choices, features);
    let declared: Vec<Entity> = program.entities().collect();
    let has_classes = choices.one_in(8) && features.classes && features.calls && features.memory;
    world.classes = has_classes.then(|| Classes::define(&mut program));
    let mut budget = features.size / 8 + choices.whim(features.size / 2 + 1);
    for index in 0..HELPERS {
        choices.open(Kind::Function);
        if choices.one_in(if world.theme == Theme::Calls { 2 } else { 4 }) && features.calls {
            let share = budget / 5;
            budget -= share;
            world.helpers[index] =
                Some(functions::define_helper(&mut program, &world, choices, index, share));
        }
        choices.close();
    }
    choices.open(Kind::Function);
    // This stands for a helper's presence, so that shrinking can make a helper's recipe the entry's.
    choices.usually(0, 1);
    let entry = functions::define_entry(&mut program, &world, choices, budget);
    choices.close();
    routines::define_called(&mut program, &world, choices);
    world.finish(&mut program, &declared);
    if choices.one_in(8) && features.profiles {
        add_profile(&mut program, choices);
    }
    Case { program, entry }
}

/// Any counts are as right as any others. With these, most blocks are hot, and some functions have never run.
fn add_profile(program: &mut Program, choices: &mut Choices) {
    const HOT_COUNT: u64 = 100;
    for function in program.graphs().iter().map(Graph::function).collect::<Vec<Entity>>() {
        let attributes = functions::attributes(program, function);
        attributes.entry_count = Some(choices.weighted(&[(6, 100 * HOT_COUNT), (1, 1), (1, 0)]));
        attributes.hot_count = Some(HOT_COUNT);
    }
}

fn palette(choices: &mut Choices, features: &Features) -> [Mode; 4] {
    let (odd, wide) = (when(features.odd_widths, 25), when(features.wide_integers, 12));
    let [first, second, third] =
        [(0, 0), (odd, 0), (odd, wide)].map(|(odd, wide)| scalars::integer_mode(choices, odd, wide));
    let long_double = features.target.description().long_double;
    let rare = when(features.rare_floats && long_double != Mode::F64, 1);
    let common = choices.pick(&[Mode::F64, Mode::F32]);
    let float = choices.weighted(&[(8, common), (rare, long_double), (rare, Mode::F16)]);
    [first, if features.floats { float } else { Mode::I32 }, second, third]
}

pub(super) fn make_internal(program: &mut Program, entity: Entity) -> Entity {
    program.entity_mut(entity).linkage = Linkage::Internal;
    entity
}

/// An object whose bytes all differ, and of which every other one has its sign bit set.
fn add_object(program: &mut Program, record: Type, name: &str, first_byte: u8) -> Entity {
    let byte = |index: u8| (first_byte + index) | (index % 2) << 7;
    let word = |index: u8| {
        let bytes: [u8; 8] = std::array::from_fn(|offset| byte(8 * index + offset as u8));
        program.const_scalar(Scalar::from_le_bytes(Mode::I64, &bytes))
    };
    let half_type = program.types().kind(record).parts()[0];
    let halves = [0, 2].map(|index| program.const_elements(half_type, vec![word(index), word(index + 1)]));
    let initialiser = program.const_elements(record, halves.into());
    program.add_global(name, initialiser)
}

fn add_thread_local(program: &mut Program, choices: &mut Choices, record: Type) -> Entity {
    let entity = add_object(program, record, "per_thread", 17);
    if let EntityKind::Global(global) = &mut program.entity_mut(entity).kind {
        global.thread_local = true;
        global.tls_model = choices.pick(&[
            TlsModel::GeneralDynamic,
            TlsModel::LocalDynamic,
            TlsModel::InitialExec,
            TlsModel::LocalExec,
        ]);
    }
    if choices.one_in(3) { make_internal(program, entity) } else { entity }
}

impl<'a> World<'a> {
    fn declare(program: &mut Program, choices: &mut Choices, features: &'a Features) -> Self {
        let (palette, types) = (palette(choices, features), program.types());
        let intern = |kind| types.intern(kind).expect("the type is small");
        let [int, long, double] = [Mode::I32, Mode::I64, Mode::F64].map(|mode| types.of_mode(mode));
        let record = intern(TypeKind::Struct(vec![intern(TypeKind::Array(long, 2)); 2]));
        let [first, second, third, last] = palette.map(|mode| types.of_mode(mode));
        let aggregate =
            intern(TypeKind::Struct(vec![first, second, intern(TypeKind::Array(third, 2)), last]));

        let [first, second, hidden, table] = [("first", 1), ("second", 33), ("hidden", 65), ("table", 96)]
            .map(|(name, first_byte)| add_object(program, record, name, first_byte));
        if let EntityKind::Global(global) = &mut program.entity_mut(table).kind {
            global.read_only = true;
        }
        let address = program.const_address(first, 0);
        let link = program.add_global("link", address);
        let relay = program.add_function("relay", Signature::new([int, aggregate], Some(aggregate)));
        let variadic = program.add_function("variadic", Signature::new([int], Some(long)).variadic());
        let signature = Signature::new([int, program.types().pointer()], Some(int));
        let raise_if = program.add_function("raise_if", signature);
        Self {
            features,
            theme: choices.weighted(&[(5, Theme::Mixed), (2, Theme::Arrays), (1, Theme::Calls)]),
            palette,
            index_mode: program.data_layout().index_mode(),
            observe_int: program.add_function(OBSERVE_INT, Signature::new([long], None)),
            observe_float: program.add_function(OBSERVE_FLOAT, Signature::new([double], None)),
            record,
            halves: [program.add_field(record, "low", 0), program.add_field(record, "high", 1)],
            globals: [first, second, make_internal(program, hidden)],
            thread_local: add_thread_local(program, choices, record),
            arrays: arrays::declare(program),
            table: make_internal(program, table),
            link: make_internal(program, link),
            aggregate,
            relay: make_internal(program, relay),
            variadic: make_internal(program, variadic),
            personality: program
                .add_function("__gxx_personality_v0", Signature::new([], Some(int)).variadic()),
            raise_if: make_internal(program, raise_if),
            strings: Strings::declare(program),
            tags: Tags::declare(&mut program.alias_types),
            routines: Routines::declare(program, choices, features, palette),
            classes: None,
            helpers: Default::default(),
        }
    }

    /// Defines the fixed functions that are called, and removes those of the declared entities that are not used.
    fn finish(&self, program: &mut Program, declared: &[Entity]) {
        let mut used = Vec::new();
        let unwinding: Vec<Entity> =
            program.graphs().iter().filter(|graph| has_clauses(graph)).map(Graph::function).collect();
        for function in unwinding {
            functions::attributes(program, function).personality = Some(self.personality);
            used.push(self.personality);
        }
        used.extend(program.graphs().iter().flat_map(mentioned));
        if used.contains(&self.link) {
            used.push(self.globals[0]);
        }
        if used.contains(&self.relay) {
            program.set_graph(compounds::relay_body(program, self.relay));
        }
        if used.contains(&self.raise_if) {
            program.set_graph(functions::raise_if_body(program, self.raise_if));
        }
        if used.contains(&self.variadic) {
            program.set_graph(functions::variadic_body(program, self));
            used.push(self.observe_float);
        }
        for &entity in declared.iter().filter(|entity| !used.contains(entity)) {
            program.remove_entity(entity);
        }
        if !program.graphs().iter().any(has_tags) {
            program.alias_types = AliasTypes::default();
        }
    }
}

fn has_clauses(graph: &Graph) -> bool {
    graph.nodes().any(|node| matches!(graph.op(node), Op::Call(site) if site.clauses.is_some()))
}

fn has_tags(graph: &Graph) -> bool {
    graph
        .nodes()
        .any(|node| matches!(graph.op(node), Op::Load(access) | Op::Store(access) if access.tag.is_some()))
}

pub(super) fn mentioned(graph: &Graph) -> impl Iterator<Item = Entity> + '_ {
    graph.nodes().filter_map(|node| match *graph.op(node) {
        Op::SymConst(Symbol::Address(entity) | Symbol::Offset(entity)) | Op::Sel(entity) => Some(entity),
        _ => None,
    })
}
