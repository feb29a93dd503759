//! `setjmp` and `longjmp`.
//!
//! ```text
//! if (setjmp(buffer) == 0) { statements; jump_if(buffer, value); } else { statements }
//! ```
//!
//! A local that changes between the two calls has no certain value after the jump, unless it is volatile. So the first
//! arm sees none of the objects that are in scope. It may change variables, as the second arm has their old values.

use firth_irgraph::{Access, Align, Entity, Mode, Op, Program, Relation, Signature, Storage, TypeKind};

use super::declare;
use crate::generate::body::Body;
use crate::generate::functions::{Callee, attributes};
use crate::generate::recipe::Choices;

/// A `jmp_buf` of glibc fits in this on every target.
const BUFFER_BYTES: u64 = 512;
const BUFFER_ALIGN: Align = Align::new(16).expect("it is a power of two");

pub(super) struct LongJumps {
    set_jump: Entity,
    long_jump: Entity,
    /// It jumps to its buffer if its second parameter is odd.
    pub(super) jump_if: Callee,
}

impl LongJumps {
    pub(super) fn declare(program: &mut Program, choices: &mut Choices) -> Self {
        let (int, pointer) = (program.types().int(32), program.types().pointer());
        let set_jump = program.add_function("_setjmp", Signature::new([pointer], Some(int)));
        attributes(program, set_jump).returns_twice = true;
        let mut signature = Signature::new([pointer, int], None);
        signature.no_return = true;
        let long_jump = program.add_function("_longjmp", signature);
        let jump_if = declare(program, choices, "jump_if", Signature::new([pointer, int], None));
        Self { set_jump, long_jump, jump_if }
    }
}

impl Body<'_> {
    pub(super) fn jump_if_body(&mut self) {
        let (buffer, value) = (self.b.parameter(0), self.b.parameter(1));
        let low_bit = self.with_constant(Op::And, value, 1);
        let is_odd = self.compare_with(Relation::NE, low_bit, 0);
        self.leave_if(is_odd, |this| {
            this.b.call(this.world.routines.long_jumps.long_jump, &[buffer, value]);
            // A front end need not know that the call does not return.
            if this.choices.one_in(2) { this.b.ret(None) } else { this.b.unreachable() }
        });
        self.b.ret(None);
    }

    pub(in crate::generate) fn long_jump(&mut self) {
        let (long_jumps, types) = (&self.world.routines.long_jumps, self.b.declarations().types());
        let buffer_type = types.intern(TypeKind::Array(types.int(8), BUFFER_BYTES)).expect("it is small");
        let buffer = self.b.slot(Storage::stack(buffer_type, BUFFER_ALIGN));
        let mut volatile = Access::new(Mode::I32, Align::new(4).expect("it is a power of two"));
        volatile.volatile = self.features.volatile;
        let progress = self.b.slot(Storage::stack(types.int(32), volatile.align));
        let zero = self.b.int(Mode::I32, 0);
        self.b.store(volatile, progress, zero);

        let status = self.b.call(long_jumps.set_jump, &[buffer]);
        let (is_first_return, [first, second, join]) =
            (self.compare_with(Relation::EQ, status, 0), self.blocks());
        self.b.branch(is_first_return, first, second);
        self.arm(first, join, |this| {
            this.without_locals(Self::nested);
            let value = this.simply(|this| this.right_operand(Mode::I32));
            if volatile.volatile {
                this.b.store(volatile, progress, value);
            }
            this.b.call(long_jumps.jump_if.entity, &[buffer, value]);
        });
        self.arm(second, join, |this| {
            let reached = this.b.load(volatile, progress);
            let mark = this.b.add(status, reached);
            this.keep(mark);
            this.nested();
        });
        self.enter(join);
    }

    /// Makes code to which only the globals, and objects of its own, are known.
    fn without_locals(&mut self, make: impl FnOnce(&mut Self)) {
        let objects = std::mem::take(&mut self.scope.objects);
        let places = std::mem::take(&mut self.scope.places);
        let global = self.global();
        self.b.set_value(self.pointer, global);
        make(self);
        self.scope.objects = objects;
        self.scope.places = places;
    }
}
