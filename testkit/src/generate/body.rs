//! The state of a function that is being generated, and the statements that all features share.
//!
//! A function has two variables of each mode in the palette. Every value is fully specified, but for the sign and
//! payload of a NaN. What `Scope` lists dominates the current block. Every loop and recursion has a small bound, and
//! `repeats` and `cost` keep the product of those bounds small too.

use firth_irgraph::{Builder, Graph, Mode, Node, NodeSet, Op, Output, Variable};

use super::Features;
use super::functions::Callee;
use super::objects::Place;
use super::recipe::{Choices, Kind, when};
use super::scalars::width;
use super::world::{Theme, World};

pub(super) const VARIABLES: usize = 8;
const MAX_NESTING: u32 = 3;
const MAX_DEPTH: u32 = 3;
/// How many times more often a program has the statements of its theme.
const THEME_FACTOR: u32 = 16;
/// A kernel is made only where it runs at most so often in one call.
const MAX_KERNEL_REPEATS: usize = 4;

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
    /// It holds the address of an object that lives for as long as the function runs.
    pub(super) pointer: Variable,
    pub(super) scope: Scope,
    /// How often the current point may be reached in one call.
    pub(super) repeats: usize,
    pub(super) has_computed_jump: bool,
    pub(super) has_recursed: bool,
    nesting: u32,
    /// How deep in an expression the current point is.
    pub(super) depth: u32,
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

    /// Makes something whose expressions are small.
    pub(super) fn simply<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += MAX_DEPTH - 1;
        let made = make(self);
        self.depth -= MAX_DEPTH - 1;
        made
    }

    /// Whether the operand that is being made may have operands of its own.
    pub(super) fn may_deepen(&self) -> bool {
        self.depth <= MAX_DEPTH
    }

    /// Makes code that does not dominate what follows it.
    pub(super) fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let values = self.scope.values.len();
        let places = self.scope.places.len();
        let objects = self.scope.objects.len();
        let exits = self.scope.exits.len();
        let handler = self.scope.handler;
        let made = make(self);
        self.scope.values.truncate(values);
        self.scope.places.truncate(places);
        self.scope.objects.truncate(objects);
        self.scope.exits.truncate(exits);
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
        let themed = |theme, weight| if self.world.theme == theme { THEME_FACTOR * weight } else { weight };
        let has_arrays = on.arrays && on.memory && on.loops && on.branches;
        let has_kernels = has_arrays && self.repeats <= MAX_KERNEL_REPEATS;
        let has_helpers = self.world.helpers.iter().any(Option::is_some);
        self.function.cost += self.repeats;
        let statement = self.choices.weighted::<Statement>(&[
            // Shrinking relies on the places of these two.
            (10, Self::observation),
            (5, Self::observed_condition),
            (14, Self::specimen),
            (24, Self::assignment),
            (when(on.branches && nests, 9), Self::conditional),
            (when(on.branches, 3), Self::early_exit),
            (when(on.loops && nests, 6), Self::counted_loop),
            (when(on.loops && on.irreducible_loops && nests, 2), Self::irreducible_loop),
            (when(on.switches && nests, 3), Self::switch),
            (when(on.computed_jumps && nests && !self.has_computed_jump, 1), Self::computed_jump),
            (when(on.memory, 22), Self::memory_statement),
            (when(on.memory && nests, 4), Self::with_object),
            (when(has_helpers, 10 + themed(Theme::Calls, 3)), Self::call),
            (when(self.may_recurse(), 15), Self::recursion),
            (when(on.calls && on.memory && on.variadics, 1), Self::variadic_call),
            (when(on.exceptions && nests, 3), Self::try_and_catch),
            (when(self.function.throws, 15), Self::throw),
            (when(on.calls && on.exceptions, if expects_throws { 20 } else { 1 }), Self::throwing_call),
            (when(self.world.classes.is_some(), 12), Self::use_object),
            (when(on.vectors, 2), Self::use_vector),
            (when(on.aggregates, 1), Self::use_aggregate),
            (when(on.intrinsics, 1), Self::intrinsics),
            (when(on.loops && on.memory && on.branches, 7), Self::walk),
            (when(on.branches && nests, 6), Self::flow_pattern),
            (when(on.memory && on.alias_tags, 8), Self::typed_accesses),
            (when(on.freezes, 3), Self::use_frozen),
            (when(on.queries, 2), Self::query),
            (when(has_kernels, themed(Theme::Arrays, 8)), Self::array_statement),
            (when(has_kernels && on.calls, themed(Theme::Arrays, 2)), Self::kernel_call),
            (when(on.calls, themed(Theme::Calls, 6)), Self::routine_call),
            (when(on.long_jumps && on.calls && on.memory && on.branches && nests, 1), Self::long_jump),
            (when(on.branches, 4), Self::rarity),
        ]);
        statement(self);
    }

    fn observation(&mut self) {
        let value = self.any_value();
        self.observe(value);
    }

    fn observed_condition(&mut self) {
        let condition = self.condition();
        self.observe(condition);
    }

    /// Observes something that tempts a rewrite. Its operands are simple, as only those are often at a boundary.
    fn specimen(&mut self) {
        let (on, integer, float) = (self.features, self.integer_mode(), self.world.palette[1]);
        let (form, mode) = self.choices.weighted::<(Form, Mode)>(&[
            (4, (Self::chain, integer)),
            (2, (Self::offset_comparison, integer)),
            (when(on.division && width(integer) <= 64, 4), (Self::division, integer)),
            (when(on.floats, 4), (Self::near_identity, float)),
            (when(on.floats, 3), (Self::negated_order, float)),
        ]);
        self.depth += MAX_DEPTH;
        let value = form(self, mode);
        self.depth -= MAX_DEPTH;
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
        let own_mode = self.b.mode(value);
        if is_float && width(own_mode) > width(mode) {
            // The digits that a double has no room for are seen too.
            let rounded = self.b.floating(Op::FConv, own_mode, &[argument]);
            let remainder = self.b.binary(Op::FSub, value, rounded);
            let remainder = self.b.floating(Op::FConv, mode, &[remainder]);
            self.b.call(observer, &[remainder]);
        }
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
        match (variable, way) {
            (None, _) | (_, 0) => self.observe(value),
            (Some(variable), 1) => self.b.set_value(variable, value),
            (Some(variable), _) => {
                let old = self.b.get_value(variable);
                let new = self.b.binary(if mode.is_float() { Op::FSub } else { Op::Add }, old, value);
                self.b.set_value(variable, new);
            }
        }
    }

    pub(super) fn variable(&mut self, mode: Mode) -> Option<Variable> {
        let candidates = || (0..VARIABLES).filter(|index| self.world.palette[index / 2] == mode);
        let position = self.choices.below(candidates().count().max(1));
        candidates().nth(position).map(|index| self.variables[index])
    }
}
