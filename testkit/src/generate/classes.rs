//! A small hierarchy of classes, and the operations on its objects.

use firth_irgraph::{Builder, CallSite, Entity, Mode, Node, Op, Program, Signature, Storage, Type};

use super::body::Body;
use super::recipe::when;
use super::world::make_internal;

/// `Base` has a field and two methods. `Derived` overrides one of them, and with it implements `Marked`.
pub(super) struct Classes {
    base: Type,
    derived: Type,
    marked: Type,
    field: Entity,
    overridden: Entity,
    inherited: Entity,
    of_interface: Entity,
}

impl Classes {
    pub(super) fn define(program: &mut Program) -> Self {
        let [marked, base, derived] =
            ["Marked", "Base", "Derived"].map(|name| program.types_mut().declare(name));
        let int = program.types().int(32);
        let signature = Signature::new([program.types().pointer(), int], Some(int));
        let well_formed = "the hierarchy is well-formed";
        program.define_interface(marked, &[]).expect(well_formed);
        let field = program.define_class(base, None, &[], &[("count", int)]).expect(well_formed)[0];
        program.define_class(derived, Some(base), &[marked], &[]).expect(well_formed);
        let [add, subtract] = [("add", Op::Add), ("subtract", Op::Sub)].map(|(name, op)| {
            let function = program.add_function(name, signature.clone());
            let mut b = Builder::new(program, function);
            let (object, argument) = (b.parameter(0), b.parameter(1));
            let address = b.sel(field, object);
            let count = b.load_value(Mode::I32, address);
            let result = b.binary(op, count, argument);
            b.ret(Some(result));
            program.set_graph(b.finish());
            make_internal(program, function)
        });
        let of_interface = program.add_abstract_method(marked, "apply", signature, &[]);
        let overridden = program.add_method(base, "apply", add, &[]);
        let inherited = program.add_method(base, "plus", add, &[]);
        program.add_method(derived, "apply", subtract, &[overridden, of_interface]);
        Self { base, derived, marked, field, overridden, inherited, of_interface }
    }
}

/// What is done with an object. The last two may throw.
#[derive(Clone, Copy)]
enum ObjectUse {
    VirtualCall,
    ClassTest,
    InterfaceCall,
    CheckedCast,
    CallOnNullable,
}

impl Body<'_> {
    fn new_instance(&mut self, classes: &Classes) -> Node {
        let (class, count) = (self.choices.pick(&[classes.base, classes.derived]), self.value(Mode::I32));
        let object = if self.choices.one_in(3) {
            let align = self.b.declarations().types().layout(class).expect("a class has a layout").align;
            let one = self.index(1);
            self.b.alloc(Storage::stack(class, align), one)
        } else {
            self.b.new_object(class)
        };
        let address = self.b.sel(classes.field, object);
        self.b.store_value(address, count);
        object
    }

    pub(super) fn use_object(&mut self) {
        let classes = self.world.classes.as_ref().expect("the program has classes");
        let mut object = self.new_instance(classes);
        if self.choices.one_in(2) {
            let (other, condition) = (self.new_instance(classes), self.condition());
            object = self.b.mux(condition, other, object);
        }
        let (argument, throws) = (self.value(Mode::I32), when(self.features.exceptions, 1));
        let (class, method) = (
            self.choices.pick(&[classes.derived, classes.marked, classes.base]),
            self.choices.pick(&[classes.overridden, classes.inherited]),
        );
        let kind = self.choices.weighted(&[
            (1, ObjectUse::VirtualCall),
            (1, ObjectUse::ClassTest),
            (1, ObjectUse::InterfaceCall),
            (throws, ObjectUse::CheckedCast),
            (throws, ObjectUse::CallOnNullable),
        ]);
        let result = match kind {
            ObjectUse::VirtualCall => self.b.call_method(method, &[object, argument]),
            ObjectUse::ClassTest => {
                let object = if self.choices.one_in(2) { self.nullable(object) } else { object };
                self.b.inst_of(class, object)
            }
            ObjectUse::InterfaceCall => {
                let is_marked = self.b.inst_of(classes.marked, object);
                let call = |this: &mut Self| {
                    let marked = this.b.cast(classes.marked, object);
                    this.b.call_method(classes.of_interface, &[marked, argument])
                };
                self.either(is_marked, call, |_| argument)
            }
            ObjectUse::CheckedCast => {
                let (null, cast) = (self.null(), self.b.cast(class, object));
                let cast = self.guard(cast, null);
                self.b.inst_of(classes.base, cast)
            }
            ObjectUse::CallOnNullable => {
                let (receiver, entity) = (self.nullable(object), self.b.declarations().entity(method));
                let function = entity.as_method().and_then(|method| method.implementation);
                let fallback = self.b.address(function.expect("the method has a function"));
                let callee = self.b.sel_method(method, receiver);
                let callee = self.guard(callee, fallback);
                self.b.call_address(CallSite::new(entity.ty), callee, &[object, argument])
            }
        };
        self.keep(result);
    }
}
