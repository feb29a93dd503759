//! Short loops that walk over the elements of objects, as loop optimisations like them.

use firth_irgraph::{Access, Align, Mode, Node, Op, Relation, Sign};

use super::body::Body;

/// The bytes of an object that a walk may touch, which leaves room for a displacement by one element.
const REACH: i64 = 24;

/// What is the same in every iteration of a walk.
struct Walk {
    access: Access,
    size: i64,
    objects: [Node; 2],
    invariant: Node,
    condition: Node,
}

/// What part of an iteration does.
#[derive(Clone, Copy)]
enum Visit {
    Fill,
    Copy,
    Accumulate,
    StoreCarried,
    GuardedLoad,
    ScaledIndex,
    Invariant,
    Load,
}

impl Body<'_> {
    pub(super) fn walk(&mut self) {
        let (mode, size) = self.choices.pick(&[(Mode::I8, 1), (Mode::I16, 2), (Mode::I32, 4)]);
        let access = Access::new(mode, Align::new(size as u64).expect("it is a power of two"));
        let (objects, invariant) = ([self.object(), self.object()], self.right_operand(mode));
        let walk = Walk { access, size, objects, invariant, condition: self.condition() };
        let elements = (REACH / size).min(12);
        // Where addresses are wider, C programs count in `int` as well as in `size_t`.
        let counts_in_int = self.world.index_mode == Mode::I32 || self.choices.one_in(2);
        let counter_mode = if counts_in_int { Mode::I32 } else { self.world.index_mode };
        let top = if self.choices.one_in(2) {
            let skipped = self.choices.below(4) as i64;
            self.b.int(counter_mode, elements - 1 - skipped)
        } else {
            let small = self.masked(3);
            self.b.resize(small, counter_mode, Sign::Signed)
        };
        let (zero, step) = (self.b.int(counter_mode, 0), self.choices.pick(&[1, 1, 1, -1, -1, 2, -2]));
        let (first, limit, relations): (_, _, &[Relation]) = match step {
            1 => (zero, top, &[Relation::SLT, Relation::ULT, Relation::SLE]),
            2 => (zero, top, &[Relation::SLT, Relation::ULE]),
            _ => (top, zero, &[Relation::SGT, Relation::SGE]),
        };
        let (relation, [header, exit]) = (self.choices.pick(relations), self.blocks());
        let (counter, total) = (self.new_variable(first), self.new_variable(invariant));
        if self.choices.one_in(2) {
            let enters = self.b.compare(relation, first, limit);
            self.b.branch(enters, header, exit);
        } else {
            self.b.jump(header);
        }
        self.b.switch_to(header);
        let (index, mut value) = (self.b.get_value(counter), self.b.get_value(total));
        for _ in 0..=self.choices.weighted(&[(3, 0), (1, 1), (1, 2)]) {
            value = self.visit(&walk, index, value);
        }
        let next = self.with_constant(Op::Add, index, step);
        self.b.set_value(total, value);
        self.b.set_value(counter, next);
        let goes_on = self.b.compare(relation, next, limit);
        self.b.branch(goes_on, header, exit);
        self.b.mature(header);
        self.enter(exit);
        self.function.cost += self.repeats * elements as usize;
        let result = self.b.get_value(self.choices.pick(&[total, counter]));
        self.keep(result);
    }

    fn element_address(&mut self, walk: &Walk, index: Node) -> Node {
        let object = self.choices.pick(&walk.objects);
        let index = self.b.resize(index, self.world.index_mode, Sign::Signed);
        let offset = self.with_constant(Op::Mul, index, walk.size);
        let address = self.b.offset(object, offset);
        let further = self.index(walk.size);
        if self.choices.one_in(3) { self.b.offset(address, further) } else { address }
    }

    /// Part of an iteration. It takes and gives the value that the loop carries.
    fn visit(&mut self, walk: &Walk, index: Node, carried: Node) -> Node {
        let &Walk { access, invariant, objects: [place, _], .. } = walk;
        let [one, other] = [(); 2].map(|()| self.element_address(walk, index));
        let kind = self.choices.pick(&[
            Visit::Fill,
            Visit::Copy,
            Visit::Accumulate,
            Visit::StoreCarried,
            Visit::GuardedLoad,
            Visit::ScaledIndex,
            Visit::Invariant,
            Visit::Load,
            Visit::Load,
        ]);
        let addend = match kind {
            Visit::Fill => {
                self.b.store(access, one, invariant);
                return carried;
            }
            Visit::Copy => {
                let value = self.b.load(access, other);
                self.b.store(access, one, value);
                return carried;
            }
            Visit::Accumulate => {
                let old = self.b.load(access, place);
                let new = self.b.add(old, carried);
                self.b.store(access, place, new);
                old
            }
            Visit::StoreCarried => {
                self.b.store(access, one, carried);
                return self.b.int(access.mode, 5);
            }
            Visit::GuardedLoad => {
                let is_first = self.compare_with(Relation::EQ, index, 0);
                let condition = self.choices.pick(&[walk.condition, is_first]);
                self.either(condition, |this| this.b.load(access, one), |_| invariant)
            }
            Visit::ScaledIndex => {
                let product = self.with_constant(Op::Mul, index, 7);
                self.b.resize(product, access.mode, Sign::Unsigned)
            }
            Visit::Invariant => invariant,
            Visit::Load => self.b.load(access, self.choices.pick(&[one, one, place])),
        };
        self.b.add(carried, addend)
    }
}
