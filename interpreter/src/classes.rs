//! Class tests and method selection, straight from the declarations.
//!
//! The lowering of classes is tested against this, so it does not ask [`Hierarchy`](firth_analysis::Hierarchy).

use std::hash::Hash;

use firth_irgraph::{Entity, Method, Mode, Op, Program, Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::execute::Completion;
use super::{Interpreter, Stop, Value};

/// The function that each class has been found to have for each method.
pub(super) type Dispatch = FxHashMap<(Type, Entity), Option<Entity>>;

fn method(program: &Program, entity: Entity) -> &Method {
    program.entity(entity).as_method().expect("the program verifies")
}

/// What `start` leads to, itself included, each after all that it leads to.
fn postorder<T: Copy + Eq + Hash>(start: T, next: impl Fn(T) -> Vec<T>) -> Vec<T> {
    let (mut order, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(start, false)]);
    while let Some((item, is_finished)) = pending.pop() {
        if is_finished {
            order.push(item);
        } else if seen.insert(item) {
            pending.push((item, true));
            pending.extend(next(item).into_iter().rev().map(|next| (next, false)));
        }
    }
    order
}

/// The methods that override none, and that this one is or overrides through any number of steps.
fn roots(program: &Program, entity: Entity) -> Vec<Entity> {
    let mut overridden = postorder(entity, |entity| method(program, entity).overrides.clone());
    overridden.retain(|&entity| method(program, entity).overrides.is_empty());
    overridden
}

/// The function that a class has for a method. The class's supertypes have their say in turn, and then the class.
fn select(program: &Program, class: Type, wanted: Entity) -> Option<Entity> {
    let structure = |ty| program.types().class(ty).expect("the program verifies");
    let is_of_interface = |entity| structure(method(program, entity).owner).is_interface();
    let methods = || program.entities().filter(|&entity| program.entity(entity).as_method().is_some());
    let mut selected = FxHashMap::<Entity, Entity>::default();
    for owner in postorder(class, |ty| structure(ty).supertypes().collect()) {
        let inherited = selected.clone();
        for new in methods().filter(|&entity| method(program, entity).owner == owner) {
            for root in roots(program, new) {
                match inherited.get(&root) {
                    Some(old) if !is_of_interface(new) => {
                        let places = inherited.iter().filter(|(_, method)| *method == old);
                        selected.extend(places.map(|(&place, _)| (place, new)));
                    }
                    Some(&old) if !is_of_interface(old) => {}
                    _ => _ = selected.insert(root, new),
                }
            }
        }
    }
    let has_method = program.types().is_subtype(class, method(program, wanted).owner);
    let &found = selected.get(&roots(program, wanted)[0]).filter(|_| has_method)?;
    method(program, found).implementation
}

impl Interpreter<'_> {
    fn class_of(&self, object: u64) -> Result<Type, Stop> {
        let tag = self.memory.load(self.types(), Mode::Ptr, object)?.to_u64();
        let class = tag.and_then(|tag| self.image.class_with_tag(tag));
        class.ok_or_else(|| Stop::undefined(format_args!("{object:#x} is not an object of any class")))
    }

    fn dispatch(&mut self, class: Type, method: Entity) -> Result<u64, Stop> {
        let program = self.program();
        let function =
            *self.dispatch.entry((class, method)).or_insert_with(|| select(program, class, method));
        let function =
            function.ok_or_else(|| Stop::undefined("the object's class has no function for the method"))?;
        Ok(self.address(function))
    }

    pub(super) fn execute_on_object(&mut self, op: &Op, object: u64) -> Result<Completion, Stop> {
        let types = self.types();
        let class = if object == 0 { None } else { Some(self.class_of(object)?) };
        let is_within = |supertype| class.is_some_and(|class| types.is_subtype(class, supertype));
        let result = match (op, class) {
            (&Op::InstOf(supertype), _) => Scalar::from(is_within(supertype)).into(),
            (&Op::Cast(supertype), _) if object == 0 || is_within(supertype) => Value::pointer(object),
            (Op::Cast(_), _) => return Ok(Completion::Fault("a cast fails")),
            (&Op::SelMethod(method), Some(class)) => Value::pointer(self.dispatch(class, method)?),
            _ => return Ok(Completion::Fault("a method of null is selected")),
        };
        Ok(Completion::Done(Some(result)))
    }
}
