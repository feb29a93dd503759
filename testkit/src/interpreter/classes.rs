//! Class tests and method selection, straight from the hierarchy.

use firth_irgraph::{Entity, EntityKind, Method, Mode, Op, Program, Scalar, Type};
use rustc_hash::FxHashMap;

use super::execute::Completion;
use super::{Interpreter, Stop, Value};

/// The function that each class has been found to have for each method.
pub(super) type Dispatch = FxHashMap<(Type, Entity), Option<Entity>>;

fn as_method(program: &Program, entity: Entity) -> Option<&Method> {
    match &program.entity(entity).kind {
        EntityKind::Method(method) => Some(method),
        _ => None,
    }
}

/// Whether a method is another, or takes its place through any number of steps.
fn stands_for(program: &Program, method: Entity, wanted: Entity) -> bool {
    let mut pending = vec![method];
    while let Some(method) = pending.pop() {
        if method == wanted {
            return true;
        }
        pending.extend(as_method(program, method).iter().flat_map(|method| &method.overrides));
    }
    false
}

/// The function of the method that stands for `wanted` in the class, and that no other such method overrides.
fn select(program: &Program, class: Type, wanted: Entity) -> Option<Entity> {
    let is_inherited = |method: &Method| program.types().is_subtype(class, method.owner);
    let is_candidate = |&entity: &Entity| {
        as_method(program, entity).is_some_and(is_inherited) && stands_for(program, entity, wanted)
    };
    let candidates: Vec<Entity> = program.entities().filter(is_candidate).collect();
    let is_final = |&&method: &&Entity| {
        candidates.iter().all(|&other| other == method || !stands_for(program, other, method))
    };
    candidates.iter().filter(is_final).find_map(|&method| as_method(program, method)?.implementation)
}

impl Interpreter<'_> {
    fn class_of(&self, object: u32) -> Result<Type, Stop> {
        let tag = self.memory.load(self.types(), Mode::Ptr, object)?.to_u64();
        let class = self.image.tags.iter().find(|known| Some(known.1.into()) == tag);
        class
            .map(|known| known.0)
            .ok_or_else(|| Stop::undefined(format_args!("{object:#x} is not an object of any class")))
    }

    pub(super) fn execute_on_object(&mut self, op: &Op, object: u32) -> Result<Completion, Stop> {
        let (program, class) = (self.program(), (object != 0).then(|| self.class_of(object)).transpose()?);
        let is_within = |supertype| class.is_some_and(|class| program.types().is_subtype(class, supertype));
        Ok(Completion::Done(Some(match (op, class) {
            (&Op::InstOf(supertype), _) => Scalar::from(is_within(supertype)).into(),
            (&Op::Cast(supertype), _) if object == 0 || is_within(supertype) => Value::pointer(object),
            (&Op::SelMethod(method), Some(class)) => {
                let function =
                    *self.dispatch.entry((class, method)).or_insert_with(|| select(program, class, method));
                Value::pointer(self.address(
                    function.ok_or_else(|| {
                        Stop::undefined("the object's class has no function for the method")
                    })?,
                ))
            }
            (Op::Cast(_), _) => return Ok(Completion::Fault("a cast fails")),
            _ => return Ok(Completion::Fault("a method of null is selected")),
        })))
    }
}
