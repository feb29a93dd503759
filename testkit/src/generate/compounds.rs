//! Vectors and aggregates as values.

use firth_irgraph::{Builder, Entity, Graph, Mode, Node, Op, Program};

use super::body::{Body, Form};
use super::recipe::{Kind, when};

/// Returns its second parameter, an aggregate.
pub(super) fn relay_body(program: &Program, relay: Entity) -> Graph {
    let mut b = Builder::new(program, relay);
    let aggregate = b.parameter(1);
    b.ret(Some(aggregate));
    b.finish()
}

impl Body<'_> {
    pub(super) fn use_vector(&mut self) {
        let (lane, lanes) = (self.choices.pick(&self.world.palette[..3]), self.choices.pick(&[2, 4, 3]));
        // No machine has vectors of x87 floats.
        let lane = if lane == Mode::F80 { Mode::F64 } else { lane };
        self.use_compound(Mode::vector(lane, lanes));
    }

    pub(super) fn use_aggregate(&mut self) {
        self.use_compound(Mode::Aggregate(self.world.aggregate));
    }

    fn use_compound(&mut self, mode: Mode) {
        let compound = self.compound(mode);
        for _ in 0..=self.choices.below(2) {
            let mut value = compound;
            while !self.b.mode(value).is_scalar() {
                let (index, mode) = self.choose_element(self.b.mode(value));
                value = self.b.floating(Op::Extract(index), mode, &[value]);
            }
            self.keep(value);
        }
    }

    fn element_modes(&self, mode: Mode) -> Vec<Mode> {
        let types = self.b.declarations().types();
        let ty = types.of_mode(mode);
        let element = |index| types.mode(types.element(ty, index)?.0);
        match mode {
            Mode::Vector(vector) => vec![vector.lane(); vector.lanes().into()],
            _ => (0..types.element_count(ty)).filter_map(element).collect(),
        }
    }

    fn choose_element(&mut self, mode: Mode) -> (u32, Mode) {
        let modes = self.element_modes(mode);
        let index = self.choices.below(modes.len());
        (index as u32, modes[index])
    }

    fn element(&mut self, mode: Mode) -> Node {
        if mode.is_scalar() { self.value(mode) } else { self.composition(mode) }
    }

    fn compound(&mut self, mode: Mode) -> Node {
        self.operand(Kind::Compound, |this| {
            let (on, inner, is_vector) = (this.features, this.may_deepen(), matches!(mode, Mode::Vector(_)));
            let form = this.choices.weighted::<Form>(&[
                (6, Self::composition),
                (when(inner, 2), Self::insertion),
                (when(inner, 1), Self::compound_selection),
                (when(inner && is_vector, 4), Self::lanewise),
                (when(inner && on.memory, 2), |this, mode| {
                    let compound = this.compound(mode);
                    this.through_slot(compound)
                }),
                (when(inner && on.calls && !is_vector, 2), |this, mode| {
                    let arguments = [this.b.int(Mode::I32, 0), this.compound(mode)];
                    this.b.call(this.world.relay, &arguments)
                }),
            ]);
            form(this, mode)
        })
    }

    fn composition(&mut self, mode: Mode) -> Node {
        let elements: Vec<Node> =
            self.element_modes(mode).into_iter().map(|mode| self.element(mode)).collect();
        self.b.compose(mode, &elements)
    }

    fn insertion(&mut self, mode: Mode) -> Node {
        let (compound, (index, element)) = (self.compound(mode), self.choose_element(mode));
        let element = self.element(element);
        self.b.floating(Op::Insert(index), mode, &[compound, element])
    }

    fn compound_selection(&mut self, mode: Mode) -> Node {
        let (first, second, condition) = (self.compound(mode), self.compound(mode), self.condition());
        if self.choices.one_in(2) && self.features.branches {
            return self.either(condition, |_| first, |_| second);
        }
        self.b.mux(condition, first, second)
    }

    fn lanewise(&mut self, mode: Mode) -> Node {
        let (left, right) = (self.compound(mode), self.compound(mode));
        if self.choices.one_in(4) {
            let relation = self.relation(mode.lane());
            let conditions = self.b.compare(relation, left, right);
            return self.b.mux(conditions, left, right);
        }
        let op = match mode.lane().is_float() {
            true => self.choices.pick(&[Op::FAdd, Op::FSub, Op::FMul, Op::FDiv]),
            false => self.choices.pick(&[Op::Add, Op::Sub, Op::Mul, Op::And, Op::Xor, Op::Rotr]),
        };
        self.b.binary(op, left, right)
    }
}
