//! C++ exceptions that are caught by type, in a chain of calls for an inliner to merge.
//!
//! ```text
//! int throw_typed(int x) { if (x & 1) throw x; if (x & 2) throw unsigned(x); return x; }
//! int catch_some(int x)  { try { return throw_typed(x); } catch (one of the types, or none) { .. } }
//! int pass_on(int x)     { return catch_some(x) + 1; }
//! int catch_all(int x)   { try { return pass_on(x); } catch (one type) { .. } catch (the other, or any) { .. } }
//! ```
//!
//! No exception leaves `catch_all`, so these never meet a `Raise`, which has another personality routine.

use std::sync::Arc;

use firth_irgraph::{
    CallSite, Clause, Entity, EntityData, EntityKind, Global, Mode, Node, Op, Output, Program, Relation,
    Signature, Symbol,
};

use crate::generate::body::Body;
use crate::generate::functions::Callee;
use crate::generate::world::make_internal;

/// The type information of `int` and of `unsigned`, which the C++ library defines.
const TYPES: [&str; 2] = ["_ZTIi", "_ZTIj"];

pub(super) struct Catches {
    types: [Entity; 2],
    allocate: Entity,
    throw: Entity,
    begin_catch: Entity,
    end_catch: Entity,
    pub(super) throw_typed: Callee,
    pub(super) catch_some: Callee,
    pub(super) pass_on: Callee,
    pub(super) catch_all: Callee,
}

impl Catches {
    pub(super) fn declare(program: &mut Program) -> Self {
        let (int, pointer) = (program.types().int(32), program.types().pointer());
        let size = program.types().of_mode(program.data_layout().index_mode());
        let mut constant = Global::default();
        constant.read_only = true;
        let information = EntityData::new(pointer, EntityKind::Global(constant));
        let [throw_typed, catch_some, pass_on, catch_all] =
            ["throw_typed", "catch_some", "pass_on", "catch_all"].map(|name| {
                let entity = program.add_function(name, Signature::new([int], Some(int)));
                Callee::new(make_internal(program, entity), Mode::I32)
            });
        let mut throwing = Signature::new([pointer; 3], None);
        throwing.no_return = true;
        Self {
            types: TYPES.map(|name| program.add_entity(name, information.clone())),
            allocate: program.add_function("__cxa_allocate_exception", Signature::new([size], Some(pointer))),
            throw: program.add_function("__cxa_throw", throwing),
            begin_catch: program.add_function("__cxa_begin_catch", Signature::new([pointer], Some(pointer))),
            end_catch: program.add_function("__cxa_end_catch", Signature::new([], None)),
            throw_typed,
            catch_some,
            pass_on,
            catch_all,
        }
    }
}

impl Body<'_> {
    pub(super) fn typed_catch(&mut self) {
        let argument = self.simply(|this| this.value(Mode::I32));
        let result = self.b.call(self.world.routines.catches.catch_all.entity, &[argument]);
        self.observe(result);
    }

    pub(super) fn throw_typed_body(&mut self) {
        let (catches, value) = (&self.world.routines.catches, self.b.parameter(0));
        for (bit, ty) in catches.types.into_iter().enumerate() {
            let masked = self.with_constant(Op::And, value, 1 << bit);
            let is_set = self.compare_with(Relation::NE, masked, 0);
            self.leave_if(is_set, |this| {
                let size = this.b.int(this.world.index_mode, size_of::<i32>() as i64);
                let object = this.b.call(catches.allocate, &[size]);
                this.b.store_value(object, value);
                let (information, no_destructor) = (this.b.address(ty), this.null());
                this.b.call(catches.throw, &[object, information, no_destructor]);
                this.b.unreachable();
            });
        }
        self.b.ret(Some(value));
    }

    pub(super) fn catch_some_body(&mut self) {
        let catches = &self.world.routines.catches;
        let caught = self.choices.pick(&[None, Some(catches.types[0]), Some(catches.types[1])]);
        let mut clauses = Vec::from_iter(caught.map(|ty| Clause::Catch(Some(ty))));
        let cleans_up = self.choices.one_in(2) || clauses.is_empty();
        clauses.extend(cleans_up.then_some(Clause::Cleanup));
        let thrown = self.try_call(catches.throw_typed, clauses);
        if cleans_up {
            self.observe(self.b.parameter(0));
        }
        self.b.resume(thrown);
    }

    pub(super) fn pass_on_body(&mut self) {
        let result = self.b.call(self.world.routines.catches.catch_some.entity, &[self.b.parameter(0)]);
        let result = self.with_constant(Op::Add, result, 1);
        self.b.ret(Some(result));
    }

    pub(super) fn catch_all_body(&mut self) {
        let catches = &self.world.routines.catches;
        let first = self.choices.below(2);
        let second = self.choices.pick(&[Some(catches.types[1 - first]), None]);
        let callee = self.choices.pick(&[catches.pass_on, catches.catch_some]);
        let thrown =
            self.try_call(callee, vec![Clause::Catch(Some(catches.types[first])), Clause::Catch(second)]);
        if second.is_some() { self.b.resume(thrown) } else { self.handle(thrown, 0) }
    }

    /// Returns what the callee does, or what the handler for a type does. It goes on where no type has matched, and gives
    /// what was thrown.
    fn try_call(&mut self, callee: Callee, clauses: Vec<Clause>) -> Node {
        let mut site = CallSite::new(self.b.declarations().entity(callee.entity).ty);
        site.clauses = Some(Arc::new(clauses.clone()));
        let (address, [landing]) = (self.b.address(callee.entity), self.blocks());
        let result = self.b.call_address(site, address, &[self.b.parameter(0)]);
        self.b.on_exception(result, landing);
        self.b.ret(Some(result));

        self.enter(landing);
        let call = self.b.skip_proj(result);
        let (thrown, selector) = (self.b.thrown(call), self.b.proj(call, Output::Selector, Mode::I32));
        for (position, clause) in (1..).zip(clauses) {
            if let Clause::Catch(ty @ Some(_)) = clause {
                let number = self.b.symbol(Symbol::CatchId(ty));
                let matches = self.b.compare(Relation::EQ, selector, number);
                self.leave_if(matches, |this| this.handle(thrown, position));
            }
        }
        thrown
    }

    /// Catches an exception, and returns a result that tells which handler has. A mark of 0 is for `catch (...)`, which
    /// cannot see the value.
    fn handle(&mut self, thrown: Node, mark: i64) {
        let catches = &self.world.routines.catches;
        let object = self.b.call(catches.begin_catch, &[thrown]);
        let value = if mark == 0 { self.b.parameter(0) } else { self.b.load_value(Mode::I32, object) };
        self.b.call(catches.end_catch, &[]);
        let result = self.with_constant(Op::Mul, value, 2 * mark + 3);
        self.b.ret(Some(result));
    }
}
