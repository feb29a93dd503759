//! The read-only data that lowered classes need. Only what the program asks for is made.
//!
//! A root method has one slot in the tables of all the classes that have it: the first beyond every slot that
//! any of them uses so far. Superclasses choose before their subclasses and interfaces last, so only interfaces
//! leave holes, and their methods are selected as fast as any other.

use std::cmp::Reverse;

use firth_analysis::Hierarchy;
use firth_irgraph::{
    Constant, Entity, Graph, Mode, Node, Op, Output, Program, Scalar, Symbol, Type, TypeKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lower::runtime::add_read_only;

/// What a program does with its classes.
#[derive(Default)]
pub(super) struct Needs {
    /// The classes that have objects.
    pub(super) tags: FxHashSet<Type>,
    tested: FxHashSet<Type>,
    selected: FxHashSet<Entity>,
}

impl Needs {
    pub(super) fn note(&mut self, graph: &Graph, node: Node) {
        let is_used = || graph.find_proj(node, Output::Value(0)).is_some();
        match *graph.op(node) {
            Op::SymConst(Symbol::Tag(class)) => self.note_tag(class),
            Op::InstOf(ty) if is_used() => {
                self.tested.insert(ty);
            }
            Op::SelMethod(method) if is_used() => {
                self.selected.insert(method);
            }
            _ => {}
        }
    }

    pub(super) fn note_tag(&mut self, class: Type) {
        self.tags.insert(class);
    }
}

/// What a table holds for the class with this number. 0 is left for null.
pub(super) fn stored_number(number: usize) -> usize {
    number + 1
}

#[derive(Default)]
pub(super) struct Tables {
    slots: FxHashMap<Entity, usize>,
    tables: FxHashMap<Type, Entity>,
    members: FxHashMap<Type, Entity>,
    null_object: Option<Entity>,
}

impl Tables {
    pub(super) fn new(program: &mut Program, hierarchy: &Hierarchy, needs: &Needs) -> Self {
        let mut this = Self::default();
        let functions = this.assign_slots(program, hierarchy, needs);
        for ty in program.types().classes().collect::<Vec<_>>() {
            let name = program.types().name(ty).expect("a class has a name").to_string();
            if needs.tags.contains(&ty) {
                let table = match hierarchy.number(ty) {
                    Some(number) => table(program, stored_number(number), &functions[number]),
                    None => table(program, 0, &[]),
                };
                this.tables.insert(ty, add_read_only(program, &format!("{name}.table"), table));
            }
            if needs.tested.contains(&ty) && hierarchy.ranges(ty).len() > 1 {
                let bits = program.const_string(&member_bits(hierarchy, ty));
                this.members.insert(ty, add_read_only(program, &format!("{name}.members"), bits));
            }
        }
        if !needs.tested.is_empty() {
            let table = add_read_only(program, "firth.null.table", table(program, 0, &[]));
            this.null_object = Some(add_read_only(program, "firth.null", program.const_address(table, 0)));
        }
        this
    }

    /// Returns the function in each slot of each class, from slot 1 on.
    fn assign_slots(
        &mut self,
        program: &Program,
        hierarchy: &Hierarchy,
        needs: &Needs,
    ) -> Vec<Vec<Option<Entity>>> {
        let owner = |root| program.entity(root).as_method().expect("only methods are selected").owner;
        let mut roots: Vec<Entity> = needs.selected.iter().map(|&method| hierarchy.root(method)).collect();
        roots.sort_by_cached_key(|&root| {
            let instances: usize = hierarchy.ranges(owner(root)).iter().map(ExactSizeIterator::len).sum();
            let is_interface = hierarchy.number(owner(root)).is_none();
            (is_interface, Reverse(instances), program.name(root).as_bytes())
        });
        roots.dedup();
        let mut functions = vec![Vec::new(); hierarchy.classes().len()];
        for root in roots {
            let numbers = || hierarchy.ranges(owner(root)).iter().cloned().flatten();
            let used = numbers().map(|number| functions[number].len()).max().unwrap_or(0);
            for number in numbers() {
                functions[number].resize(used, None);
                functions[number].push(hierarchy.select(hierarchy.classes()[number], root));
            }
            self.slots.insert(root, used + 1);
        }
        functions
    }

    /// The word of a table that has the function for a root method.
    pub(super) fn slot(&self, root: Entity) -> usize {
        self.slots[&root]
    }

    pub(super) fn table(&self, class: Type) -> Entity {
        self.tables[&class]
    }

    /// The bytes in which a bit is set for the stored number of each class that implements an interface.
    pub(super) fn members(&self, interface: Type) -> Entity {
        self.members[&interface]
    }

    /// What is tested in place of null.
    pub(super) fn null_object(&self) -> Entity {
        self.null_object.expect("a test was noted")
    }
}

/// The content of a method table: a class's stored number, and then its functions.
fn table(program: &Program, number: usize, functions: &[Option<Entity>]) -> Constant {
    let address = |function: &Option<Entity>| match *function {
        Some(function) => program.const_address(function, 0),
        None => program.const_scalar(Scalar::zero(Mode::Ptr)),
    };
    let number =
        program.const_scalar(Scalar::from_bits(program.target().description().word(), number as u64));
    let words: Vec<Constant> = std::iter::once(number).chain(functions.iter().map(address)).collect();
    let kind = TypeKind::Struct(words.iter().map(|&word| program.constants().ty(word)).collect());
    program.const_elements(program.types().intern(kind).expect("a table is not too large"), words)
}

fn member_bits(hierarchy: &Hierarchy, interface: Type) -> Vec<u8> {
    let mut bytes = vec![0; stored_number(hierarchy.classes().len()).div_ceil(8)];
    for number in hierarchy.ranges(interface).iter().cloned().flatten().map(stored_number) {
        bytes[number / 8] |= 1 << (number % 8);
    }
    bytes
}
