//! Class-hierarchy analysis (CHA; Dean, Grove and Chambers 1995): which classes an object of a type can be of, and
//! which functions a method can therefore select.
//!
//! The program is taken to be closed: it declares every class that its objects are of.
//!
//! Classes are numbered in preorder of the superclass forest. A class's subclasses are then one range of
//! numbers, and an interface's classes one range for each class that is the first in its line to implement it.
//!
//! ```text
//! 0 Animal                          Animal: 0..4
//! 1   Dog, implements Noisy         Dog:    1..3
//! 2     Puppy                       Noisy:  1..3, 4..5
//! 3   Fish
//! 4 Bell, implements Noisy
//! ```
//!
//! A *root* is a method that overrides none. Each class has a table from the roots of its supertypes to the
//! methods that stand for them. It begins as the superclass's, gains the methods of new interfaces, and then
//! the class's own.

use std::ops::Range;

use firth_irgraph::{Class, Declarations, Entity, Graph, Method, Node, Op, Symbol, Type, Types};
use rustc_hash::{FxHashMap, FxHashSet};

/// The subtypes and method overrides of a program that verifies.
///
/// Methods may panic when given an entity that was not a method of the program.
///
/// ```
/// use firth_analysis::Hierarchy;
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      type $Animal: class (fields [i32])
///      type $Dog: class (superclass $Animal)
///      method @Animal.speak: fn(ptr), owner $Animal
///      method @Dog.speak: fn(ptr), owner $Dog, implementation @bark, overrides [@Animal.speak]
///      function @bark: fn(ptr)",
/// )?;
/// let [speak, bark] = ["Animal.speak", "bark"].map(|name| program.find(name).unwrap());
/// let animal = program.entity(speak).as_method().unwrap().owner;
/// assert_eq!(Hierarchy::new(&program).targets(animal, speak), [bark]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Hierarchy {
    classes: Vec<Type>,
    /// The position of each class in `classes`.
    numbers: FxHashMap<Type, usize>,
    /// For each class and interface, the numbers of its classes, in ranges that are disjoint and ascending.
    ranges: FxHashMap<Type, Vec<Range<usize>>>,
    methods: FxHashMap<Entity, Method>,
    /// For each method, the roots that it overrides, directly or not. A root has itself.
    roots: FxHashMap<Entity, Vec<Entity>>,
    /// The table of each class, by its number.
    tables: Vec<Table>,
}

/// For each root, the method that stands for it in one class.
type Table = FxHashMap<Entity, Entity>;

fn structure(types: &Types, class: Type) -> &Class {
    types.class(class).expect("a supertype is a class or an interface")
}

/// A step of a depth-first search over interfaces.
enum Visit {
    Enter(Type),
    Leave(Type),
}

impl Visit {
    /// The steps into the interfaces that a type lists, in reverse so that a stack yields them in order.
    fn interfaces_of(types: &Types, ty: Type) -> impl Iterator<Item = Self> {
        structure(types, ty).interfaces().iter().rev().map(|&interface| Self::Enter(interface))
    }
}

impl Hierarchy {
    /// The hierarchy as it is now.
    pub fn new(declarations: &Declarations) -> Self {
        let types = declarations.types();
        let mut this = Self::default();
        this.number_classes(types);
        let mut methods_of = FxHashMap::<Type, Vec<Entity>>::default();
        for entity in declarations.entities() {
            if let Some(method) = declarations.entity(entity).as_method() {
                methods_of.entry(method.owner).or_default().push(entity);
                this.methods.insert(entity, method.clone());
            }
        }
        // A superclass has a lower number, so its table is ready.
        for class in this.classes.clone() {
            let mut table = match structure(types, class).superclass() {
                Some(superclass) => this.tables[this.numbers[&superclass]].clone(),
                None => Table::default(),
            };
            for interface in this.add_interfaces(types, class) {
                for &method in methods_of.get(&interface).into_iter().flatten() {
                    this.add_default(types, &mut table, method);
                }
            }
            this.add_overrides(&mut table, methods_of.get(&class).map_or(&[], Vec::as_slice));
            this.tables.push(table);
        }
        this
    }

    /// Numbers the classes by a depth-first search, and gives each the range of its subclasses.
    fn number_classes(&mut self, types: &Types) {
        // The classes without a superclass are listed under `None`.
        let mut subclasses = FxHashMap::<Option<Type>, Vec<Type>>::default();
        for class in types.classes().filter(|&class| !structure(types, class).is_interface()) {
            subclasses.entry(structure(types, class).superclass()).or_default().push(class);
        }
        let mut pending: Vec<Type> = subclasses.remove(&None).into_iter().flatten().rev().collect();
        // Each class comes off the stack twice: before its subclasses, and after them.
        while let Some(class) = pending.pop() {
            let next = self.classes.len();
            if let Some(&first) = self.numbers.get(&class) {
                self.ranges.entry(class).or_default().push(first..next);
            } else {
                self.numbers.insert(class, next);
                self.classes.push(class);
                pending.push(class);
                pending.extend(subclasses.remove(&Some(class)).into_iter().flatten().rev());
            }
        }
    }

    /// Gives a class's range to the interfaces that its superclass lacks, and lists each after those it extends.
    fn add_interfaces(&mut self, types: &Types, class: Type) -> Vec<Type> {
        let mut added = Vec::new();
        let mut pending: Vec<Visit> = Visit::interfaces_of(types, class).collect();
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Enter(interface) if self.is_instance(class, interface) => {}
                Visit::Enter(interface) => {
                    let range = self.ranges[&class][0].clone();
                    self.ranges.entry(interface).or_default().push(range);
                    pending.push(Visit::Leave(interface));
                    pending.extend(Visit::interfaces_of(types, interface));
                }
                Visit::Leave(interface) => added.push(interface),
            }
        }
        added
    }

    /// Works out and records a method's roots. Those of the methods that it overrides must be known.
    fn find_roots(&mut self, method: Entity) -> Vec<Entity> {
        let overridden = self.methods[&method].overrides.iter().filter_map(|other| self.roots.get(other));
        let mut seen = FxHashSet::default();
        let mut roots: Vec<Entity> =
            overridden.flatten().copied().filter(|&root| seen.insert(root)).collect();
        if roots.is_empty() {
            roots.push(method);
        }
        self.roots.insert(method, roots.clone());
        roots
    }

    /// An interface's method never takes the place of a class's.
    fn add_default(&mut self, types: &Types, table: &mut Table, method: Entity) {
        for root in self.find_roots(method) {
            let selected = table.entry(root).or_insert(method);
            if structure(types, self.methods[selected].owner).is_interface() {
                *selected = method;
            }
        }
    }

    /// A method takes the place of what the methods that it overrides select, wherever that is selected.
    fn add_overrides(&mut self, table: &mut Table, methods: &[Entity]) {
        let mut replacements = FxHashMap::default();
        for &method in methods {
            for root in self.find_roots(method) {
                let selected = *table.entry(root).or_insert(method);
                replacements.insert(selected, method);
            }
        }
        for selected in table.values_mut() {
            if let Some(&replacement) = replacements.get(selected) {
                *selected = replacement;
            }
        }
    }

    /// The classes that are not interfaces, each followed by all its subclasses.
    pub fn classes(&self) -> &[Type] {
        &self.classes
    }

    /// The position of a class in [`classes`](Self::classes). An interface has none.
    pub fn number(&self, class: Type) -> Option<usize> {
        self.numbers.get(&class).copied()
    }

    /// The numbers of the classes that an object of this class or interface can be of, in ascending order.
    pub fn ranges(&self, ty: Type) -> &[Range<usize>] {
        self.ranges.get(&ty).map_or(&[], Vec::as_slice)
    }

    /// The classes that an object of this class or interface can be of.
    pub fn instances(&self, ty: Type) -> impl Iterator<Item = Type> + '_ {
        self.ranges(ty).iter().flat_map(|range| &self.classes[range.clone()]).copied()
    }

    /// Whether an object of exactly this class is an instance of the class or interface `ty`.
    pub fn is_instance(&self, class: Type, ty: Type) -> bool {
        let ranges = self.ranges(ty);
        let Some(number) = self.number(class) else { return false };
        let nearest = ranges.get(ranges.partition_point(|range| range.end <= number));
        nearest.is_some_and(|range| range.contains(&number))
    }

    /// A method that overrides none and selects what this one does, in all classes that have this one.
    pub fn root(&self, method: Entity) -> Entity {
        self.roots.get(&method).map_or(method, |roots| roots[0])
    }

    /// The function that a method selects for an object of exactly this class, unless the class lacks the method
    /// or leaves it abstract.
    pub fn select(&self, class: Type, method: Entity) -> Option<Entity> {
        if !self.is_instance(class, self.methods[&method].owner) {
            return None;
        }
        let selected = self.tables[self.number(class)?].get(&self.root(method))?;
        self.methods[selected].implementation
    }

    /// Every function that a method may select for an object of the class or interface `ty`, each once.
    pub fn targets(&self, ty: Type, method: Entity) -> Vec<Entity> {
        let mut seen = FxHashSet::default();
        let selected = self.instances(ty).filter_map(|class| self.select(class, method));
        selected.filter(|&function| seen.insert(function)).collect()
    }

    /// Every function that a `Call` may call, if its callee is a function's address or comes from a `SelMethod`.
    /// Panics unless the node is a `Call`.
    pub fn callees(&self, declarations: &Declarations, graph: &Graph, call: Node) -> Option<Vec<Entity>> {
        match *graph.op(graph.skip_proj(graph.callee_address(call))) {
            Op::SymConst(Symbol::Address(callee)) => {
                declarations.entity(callee).as_function().map(|_| vec![callee])
            }
            Op::SelMethod(method) => Some(self.targets(self.methods[&method].owner, method)),
            _ => None,
        }
    }
}
