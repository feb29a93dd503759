//! The state of a function that is being generated, and the statements and values that all features share.
//!
//! A function has two variables of each mode in the palette. Every value is fully specified, but for the sign and
//! payload of a NaN. What `Scope` lists dominates the current block. Every loop and recursion has a small bound, and
//! `repeats` and `cost` keep the product of those bounds small too.

use firth_irgraph::{Builder, Domain, Graph, Mode, Node, NodeSet, Op, Output, Relation, Sign, Variable};

use super::Features;
use super::calls::Callee;
use super::memory::Place;
use super::recipe::{Choices, Kind, when};
use super::scalars::{self, width};
use super::world::World;

pub(super) const VARIABLES: usize = 8;
const MAX_NESTING: u32 = 3;
const MAX_DEPTH: u32 = 3;

/// A way to add a statement, to make a node, or to make a value of a mode.
pub(super) type Statement<'a> = fn(&mut Body<'a>);
pub(super) type Source<'a> = fn(&mut Body<'a>) -> Node;
pub(super) type Form<'a> = fn(&mut Body<'a>, Mode) -> Node;

/// What may be used at the current point.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) values: Vec<Node>,
    pub(super) places: Vec<Place>,
    /// The addresses of live, initialised objects other than the globals.
    pub(super) objects: Vec<Node>,
    /// The blocks that leave or continue the loops around.
    pub(super) exits: Vec<Node>,
    pub(super) handler: Option<Node>,
}

pub(super) struct Body<'a> {
    pub(super) b: Builder<'a>,
    pub(super) choices: &'a mut Choices,
    pub(super) world: &'a World<'a>,
    pub(super) features: &'a Features,
    pub(super) function: Callee,
    pub(super) variables: Vec<Variable>,
    /// It holds the address of an object that outlives the function.
    pub(super) pointer: Variable,
    pub(super) scope: Scope,
    /// How often the current point may be reached in one call.
    pub(super) repeats: usize,
    pub(super) has_computed_jump: bool,
    pub(super) has_recursed: bool,
    nesting: u32,
    depth: u32,
    budget: usize,
}

impl<'a> Body<'a> {
    pub(super) fn new(
        mut b: Builder<'a>,
        world: &'a World<'a>,
        choices: &'a mut Choices,
        function: Callee,
        budget: usize,
    ) -> Self {
        b.set_folding(choices.one_in(10));
        Self {
            variables: (0..VARIABLES).map(|index| b.variable(world.palette[index / 2])).collect(),
            pointer: b.variable(Mode::Ptr),
            b,
            choices,
            world,
            features: world.features,
            function,
            scope: Scope::default(),
            repeats: 1,
            has_computed_jump: false,
            has_recursed: false,
            nesting: 0,
            depth: 0,
            budget,
        }
    }

    /// The graph, without the values that nothing uses. Unused loads and divisions stay, for passes to find.
    pub(super) fn finish(self) -> Graph {
        let mut graph = self.b.finish();
        let is_value = |node| {
            let op = graph.op(node);
            op.opcode().is_floating()
                || matches!(op, Op::Phi | Op::Slot(_) | Op::Proj(Output::Value(_) | Output::Thrown))
        };
        let mut live = NodeSet::new(&graph);
        let mut pending: Vec<Node> =
            graph.nodes().filter(|&node| !is_value(node) && live.insert(node)).collect();
        while let Some(node) = pending.pop() {
            pending.extend(graph.inputs(node).iter().filter(|&&input| live.insert(input)));
        }
        let dead: Vec<Node> = graph.nodes().filter(|&node| !live.contains(node)).collect();
        graph.kill_all(&dead);
        graph
    }

    /// Makes something from a part of the recipe of its own.
    pub(super) fn part<T>(&mut self, kind: Kind, make: impl FnOnce(&mut Self) -> T) -> T {
        self.choices.open(kind);
        let made = make(self);
        self.choices.close();
        made
    }

    /// Makes an operand, which is one level deeper in its expression.
    pub(super) fn operand<T>(&mut self, kind: Kind, make: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let made = self.part(kind, make);
        self.depth -= 1;
        made
    }

    /// Whether the operand that is being made may have operands of its own.
    pub(super) fn may_deepen(&self) -> bool {
        self.depth <= MAX_DEPTH
    }

    /// Makes code that does not dominate what follows it.
    pub(super) fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let Scope { values, places, objects, exits, handler } = &self.scope;
        let (lengths, handler) = ([values.len(), places.len(), objects.len(), exits.len()], *handler);
        let made = make(self);
        self.scope.values.truncate(lengths[0]);
        self.scope.places.truncate(lengths[1]);
        self.scope.objects.truncate(lengths[2]);
        self.scope.exits.truncate(lengths[3]);
        self.scope.handler = handler;
        made
    }

    /// Up to so many statements, as long as the function has room for them.
    pub(super) fn statements(&mut self, most: usize) {
        self.part(Kind::List, |this| {
            let mut count = 0;
            while this.choices.more(count < most && (count == 0 || this.b.node_count() < this.budget)) {
                this.part(Kind::Statement, Self::statement);
                count += 1;
            }
        });
    }

    /// The few statements inside another.
    pub(super) fn nested(&mut self) {
        let most = self.choices.whim(4);
        self.nesting += 1;
        self.scoped(|this| this.statements(most));
        self.nesting -= 1;
    }

    fn statement(&mut self) {
        let (on, nests) = (self.features, self.nesting < MAX_NESTING);
        let expects_throws = self.function.throws || self.scope.handler.is_some();
        self.function.cost += self.repeats;
        let statement = self.choices.weighted::<Statement>(&[
            (10, Self::observation),
            (24, Self::assignment),
            (when(on.branches && nests, 9), Self::conditional),
            (when(on.branches, 3), Self::early_exit),
            (when(on.loops && nests, 6), Self::counted_loop),
            (when(on.loops && on.irreducible_loops && nests, 2), Self::irreducible_loop),
            (when(on.switches && nests, 3), Self::switch),
            (when(on.computed_jumps && nests && !self.has_computed_jump, 1), Self::computed_jump),
            (when(on.memory, 22), Self::memory_statement),
            (when(on.memory && nests, 4), Self::with_object),
            (when(self.world.helpers.iter().any(Option::is_some), 10), Self::call),
            (when(self.may_recurse(), 15), Self::recursion),
            (when(on.calls && on.memory && on.variadics, 1), Self::variadic_call),
            (when(on.exceptions && nests, 3), Self::try_and_catch),
            (when(self.function.throws, 15), Self::throw),
            (when(on.calls && on.exceptions, if expects_throws { 20 } else { 1 }), Self::throwing_call),
            (when(self.world.classes.is_some(), 12), Self::use_object),
            (when(on.vectors, 2), Self::use_vector),
            (when(on.aggregates, 1), Self::use_aggregate),
            (when(on.intrinsics, 1), Self::intrinsic),
        ]);
        statement(self);
    }

    fn observation(&mut self) {
        let value = self.any_value();
        self.observe(value);
    }

    /// Observes the final value of each variable that has changed.
    pub(super) fn observe_variables(&mut self, first_values: &[Node]) {
        self.part(Kind::List, |this| {
            let mut changed: Vec<usize> = (0..VARIABLES).rev().collect();
            changed.retain(|&index| this.b.get_value(this.variables[index]) != first_values[index]);
            while this.choices.more(!changed.is_empty()) {
                this.part(Kind::Statement, |this| {
                    let index = this.choices.usually(changed.pop().unwrap_or(0), VARIABLES);
                    let value = this.b.get_value(this.variables[index]);
                    this.observe(value);
                });
            }
        });
    }

    pub(super) fn observe(&mut self, value: Node) {
        let is_float = self.b.mode(value).is_float();
        let (observer, mode) = if is_float {
            (self.world.observe_float, Mode::F64)
        } else {
            (self.world.observe_int, Mode::I64)
        };
        let argument = self.digest(value, mode);
        self.b.call(observer, &[argument]);
    }

    /// A value in another mode, with as many of its bits having a say as is cheap.
    fn digest(&mut self, mut value: Node, mode: Mode) -> Node {
        let mut bits = width(self.b.mode(value));
        while bits > width(mode) && mode.is_int() && self.b.mode(value).is_int() {
            bits = bits.next_power_of_two() / 2;
            let upper = self.with_constant(Op::LShr, value, bits.into());
            value = self.b.xor(value, upper);
        }
        self.convert(value, mode)
    }

    fn assignment(&mut self) {
        let value = self.any_value();
        self.keep(value);
    }

    /// Lets a value of any mode have an effect, mostly by way of a variable.
    pub(super) fn keep(&mut self, value: Node) {
        let mode = self.b.mode(value);
        let (variable, way) = (self.variable(mode), self.choices.weighted(&[(1, 0), (2, 1), (2, 2)]));
        let value = match (variable, way) {
            (None, _) | (_, 0) => return self.observe(value),
            (_, 1) => value,
            (Some(variable), _) => {
                let old = self.b.get_value(variable);
                self.b.binary(if mode.is_float() { Op::FSub } else { Op::Add }, old, value)
            }
        };
        variable.into_iter().for_each(|variable| self.b.set_value(variable, value));
    }

    fn variable(&mut self, mode: Mode) -> Option<Variable> {
        let candidates = || (0..VARIABLES).filter(|index| self.world.palette[index / 2] == mode);
        let position = self.choices.below(candidates().count().max(1));
        candidates().nth(position).map(|index| self.variables[index])
    }

    pub(super) fn any_mode(&mut self) -> Mode {
        self.world.palette[self.choices.weighted(&[(4, 0), (3, 1), (2, 2), (2, 3)])]
    }

    pub(super) fn integer_mode(&mut self) -> Mode {
        self.world.palette[self.choices.pick(&[0, 2, 3])]
    }

    pub(super) fn sign(&mut self) -> Sign {
        self.choices.pick(&[Sign::Signed, Sign::Unsigned])
    }

    pub(super) fn any_value(&mut self) -> Node {
        let mode = self.any_mode();
        self.value(mode)
    }

    /// An integer or float expression.
    pub(super) fn value(&mut self, mode: Mode) -> Node {
        self.operand(Kind::Value, |this| {
            this.choices.note_mode(this.world.palette.iter().position(|&known| known == mode).unwrap_or(0));
            let (on, inner) =
                (this.features, when(this.may_deepen(), [16, 16, 3, 1][this.depth.min(3) as usize]));
            let form = this.choices.weighted::<Form>(&[
                (50, Self::read_variable),
                (20, Self::constant),
                (20, Self::recent_value),
                (8, Self::repeated_value),
                (inner * 14, if mode.is_float() { Self::float_operation } else { Self::integer_operation }),
                (inner * 2, Self::conversion),
                (inner * 2, Self::selection),
                (
                    when(on.division && mode.is_int(), inner * if width(mode) > 64 { 1 } else { 3 }),
                    Self::division,
                ),
                (when(on.memory, inner * 3), Self::load),
            ]);
            let value = form(this, mode);
            if !this.b.inputs(value).is_empty() {
                this.scope.values.push(value);
            }
            value
        })
    }

    fn read_variable(&mut self, mode: Mode) -> Node {
        let variable = self.variable(mode).unwrap_or(self.variables[0]);
        let value = self.b.get_value(variable);
        self.convert(value, mode)
    }

    pub(super) fn constant(&mut self, mode: Mode) -> Node {
        let value = self.part(Kind::Constant, |this| scalars::scalar(this.choices, mode));
        self.b.constant(value)
    }

    /// The right operand of a binary operation, which is often a constant, as most rewrites want it.
    pub(super) fn right_operand(&mut self, mode: Mode) -> Node {
        if self.choices.one_in(3) { self.constant(mode) } else { self.value(mode) }
    }

    fn recent_value(&mut self, mode: Mode) -> Node {
        let age = self.choices.below(4);
        let recent = self.scope.values.iter().rev().filter(|&&value| self.b.mode(value) == mode);
        recent.take(age + 1).last().copied().unwrap_or_else(|| self.read_variable(mode))
    }

    /// A second node for a recent expression.
    fn repeated_value(&mut self, mode: Mode) -> Node {
        let value = self.recent_value(mode);
        if !self.b.opcode(value).is_floating() {
            return value;
        }
        let (op, inputs) = (self.b.op(value).clone(), self.b.inputs(value).to_vec());
        self.b.floating(op, mode, &inputs)
    }

    fn conversion(&mut self, mode: Mode) -> Node {
        let source = match self.choices.one_in(3) {
            true if mode.is_float() => self.choices.pick(&[Mode::F32, Mode::F64]),
            true => self.choices.pick(&[Mode::I8, Mode::I16, Mode::I32, Mode::I64]),
            false => self.any_mode(),
        };
        let value = self.value(source);
        self.convert(value, mode)
    }

    /// Any integer or float as any other.
    pub(super) fn convert(&mut self, value: Node, mode: Mode) -> Node {
        let source = self.b.mode(value);
        if source == mode {
            return value;
        }
        let sign = self.sign();
        match (source.is_float(), mode.is_float()) {
            (false, false) => self.b.resize(value, mode, sign),
            (false, true) => self.integer_to_float(value, mode, sign),
            (true, false) => self.float_to_integer(value, mode, sign),
            (true, true) => self.b.floating(Op::FConv, mode, &[value]),
        }
    }

    fn selection(&mut self, mode: Mode) -> Node {
        let condition = self.condition();
        if self.choices.one_in(3) && self.features.branches {
            return self.either(condition, |this| this.value(mode), |this| this.value(mode));
        }
        let (if_true, if_false) = (self.value(mode), self.value(mode));
        self.b.mux(condition, if_true, if_false)
    }

    /// An `i1`.
    pub(super) fn condition(&mut self) -> Node {
        self.operand(Kind::Condition, |this| {
            let inner = this.may_deepen();
            let source = this.choices.weighted::<Source>(&[
                (24, Self::comparison),
                (2, |this| this.constant(Mode::I1)),
                (3, Self::recent_condition),
                (when(inner, 4), Self::negation),
                (when(inner, 3), Self::connective),
                (when(inner && this.features.memory, 1), Self::address_comparison),
            ]);
            let condition = source(this);
            this.scope.values.push(condition);
            condition
        })
    }

    fn comparison(&mut self) -> Node {
        let mode = self.any_mode();
        let relation = self.relation(mode);
        let (left, right) = (self.value(mode), self.right_operand(mode));
        self.b.compare(relation, left, right)
    }

    pub(super) fn relation(&mut self, mode: Mode) -> Relation {
        let first_float = Relation::ALL.partition_point(|known| known.domain() != Domain::Float);
        let (integer, float) = Relation::ALL.split_at(first_float);
        self.choices.pick(if mode.is_float() { float } else { integer })
    }

    fn recent_condition(&mut self) -> Node {
        self.recent_value(Mode::I1)
    }

    fn negation(&mut self) -> Node {
        let condition = self.condition();
        self.b.unary(Op::Not, condition)
    }

    fn connective(&mut self) -> Node {
        let left = self.condition();
        match self.choices.pick(&[Some(Op::And), Some(Op::Or), Some(Op::Xor), None]) {
            None if self.features.branches => {
                self.either(left, Self::condition, |this| this.b.constant(false))
            }
            op => {
                let right = self.condition();
                self.b.binary(op.unwrap_or(Op::And), left, right)
            }
        }
    }

    pub(super) fn with_constant(&mut self, op: Op, left: Node, right: i64) -> Node {
        let mode = self.b.mode(left);
        let right = self.b.int(mode, right);
        self.b.binary(op, left, right)
    }

    pub(super) fn compare_with(&mut self, relation: Relation, left: Node, right: i64) -> Node {
        let mode = self.b.mode(left);
        let right = self.b.int(mode, right);
        self.b.compare(relation, left, right)
    }

    /// An `i32` with no bits outside the mask.
    pub(super) fn masked(&mut self, mask: i64) -> Node {
        let value = self.value(self.world.palette[0]);
        let word = self.b.resize(value, Mode::I32, Sign::Unsigned);
        self.with_constant(Op::And, word, mask)
    }
}
