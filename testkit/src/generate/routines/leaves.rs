//! Small callees with several returns and many parameters, and the tail calls that lead to them.

use firth_irgraph::{CallRules, CallSite, Mode, Node, Op, Program, Relation, Sign, Signature, Storage};

use super::declare;
use crate::generate::Features;
use crate::generate::body::Body;
use crate::generate::functions::Callee;
use crate::generate::objects::OBJECT_ALIGN;
use crate::generate::recipe::{Choices, Kind, when};

/// With so few integers, every target passes all in registers, and so can honour `must_tail`.
const MAX_MUST_TAIL_PARAMETERS: usize = 2;

pub(super) struct Leaves {
    pub(super) leaf: Callee,
    /// It may throw.
    pub(super) checked: Callee,
    pub(super) forward: Callee,
    /// It takes the address of one of the three others, and then what they take.
    pub(super) apply: Callee,
    parameters: Vec<Mode>,
}

impl Leaves {
    pub(super) fn declare(
        program: &mut Program,
        choices: &mut Choices,
        features: &Features,
        palette: [Mode; 4],
    ) -> Self {
        let count = choices.pick(&[2, 2, 2, 1, 3, 4, 5, 7, 9, 12]);
        // Arguments of one mode can be mixed up without the verifier noticing.
        let modes = if choices.one_in(3) { &palette[..] } else { &palette[..1] };
        let parameters: Vec<Mode> = modes.iter().copied().cycle().take(count).collect();
        let types = program.types();
        let result = Some(types.of_mode(palette[0]));
        let signature = Signature::new(parameters.iter().map(|&mode| types.of_mode(mode)), result);
        let mut with_callee = signature.clone();
        with_callee.parameters.insert(0, types.pointer().into());
        let [leaf, checked, forward] =
            ["leaf", "checked", "forward"].map(|name| declare(program, choices, name, signature.clone()));
        let checked = Callee { throws: features.exceptions && features.branches, ..checked };
        Self { leaf, checked, forward, apply: declare(program, choices, "apply", with_callee), parameters }
    }
}

impl Body<'_> {
    /// Each parameter, and its place among the others, has a say in each result.
    pub(super) fn leaf_body(&mut self) {
        let (parameters, mode) = (self.parameters(), self.function.result);
        let mut digest = self.convert(parameters[0], mode);
        for &parameter in &parameters[1..] {
            let (tripled, next) = (self.tripled(digest), self.convert(parameter, mode));
            digest = self.b.sub(tripled, next);
        }
        if self.choices.one_in(6) && self.features.memory {
            digest = self.through_dynamic_stack(digest);
        }
        if self.function.throws {
            self.part(Kind::Compound, |this| this.simply(Self::throw));
        }
        let wanted = self.choices.whim(4);
        self.part(Kind::List, |this| {
            let mut count = 0;
            while this.choices.more(count < wanted) {
                this.part(Kind::Compound, |this| this.early_return(&parameters, digest));
                count += 1;
            }
        });
        self.part(Kind::Compound, |this| this.return_from_leaf(digest));
    }

    /// The room lasts until the function returns, so an inliner has to give it back.
    fn through_dynamic_stack(&mut self, value: Node) -> Node {
        let (mode, types) = (self.b.mode(value), self.b.declarations().types());
        let further = self.b.resize(value, self.world.index_mode, Sign::Unsigned);
        let further = self.with_constant(Op::And, further, 1);
        let count = self.with_constant(Op::Add, further, 1);
        let address = self.b.alloc(Storage::stack(types.of_mode(mode), OBJECT_ALIGN), count);
        self.b.store_value(address, value);
        self.b.load_value(mode, address)
    }

    fn early_return(&mut self, parameters: &[Node], digest: Node) {
        if !self.features.branches {
            return;
        }
        let tested = self.choices.pick(parameters);
        let mode = self.b.mode(tested);
        let (relation, bound) = (self.relation(mode), self.simply(|this| this.right_operand(mode)));
        let condition = self.b.compare(relation, tested, bound);
        self.leave_if(condition, |this| {
            let other = this.simply(|this| this.right_operand(this.function.result));
            let result = if this.choices.one_in(2) { this.b.xor(digest, other) } else { other };
            this.return_from_leaf(result);
        });
    }

    /// The returns differ in their memory too.
    fn return_from_leaf(&mut self, result: Node) {
        if self.choices.one_in(3) && self.features.memory {
            self.simply(Self::plain_store);
        }
        self.b.ret(Some(result));
    }

    pub(super) fn forward_body(&mut self) {
        let leaves = &self.world.routines.leaves;
        let mut arguments = self.parameters();
        let is_uniform = leaves.parameters.iter().all(|&mode| mode == leaves.parameters[0]);
        if is_uniform {
            // Each argument has to go where another still lies.
            arguments.rotate_left(1);
        }
        arguments[0] = self.tripled(arguments[0]);
        let may_demand = is_uniform && arguments.len() <= MAX_MUST_TAIL_PARAMETERS;
        if self.choices.one_in(3) && self.features.branches {
            // This call is a tail call only once it has a return of its own.
            let (first, leaf) = (arguments[0], leaves.leaf.entity);
            let is_negative = self.compare_with(Relation::SLT, first, 0);
            let result = self.either(is_negative, |this| this.b.call(leaf, &arguments), |_| first);
            return self.b.ret(Some(result));
        }
        let address = self.b.address(leaves.leaf.entity);
        self.return_result_of(address, &arguments, may_demand);
    }

    pub(super) fn apply_body(&mut self) {
        let parameters = self.parameters();
        self.return_result_of(parameters[0], &parameters[1..], false);
    }

    /// Ends the block with a call of a leaf that does not throw. It reads none of its caller's frame.
    fn return_result_of(&mut self, callee: Node, arguments: &[Node], may_demand: bool) {
        let leaf = self.world.routines.leaves.leaf.entity;
        let mut site = CallSite::new(self.b.declarations().entity(leaf).ty);
        let is_allowed = self.features.tail_calls;
        (site.tail, site.rules) = self.choices.weighted(&[
            (2, (false, CallRules::empty())),
            (when(is_allowed, 2), (true, CallRules::empty())),
            (when(is_allowed && may_demand, 2), (true, CallRules::MUST_TAIL)),
        ]);
        let result = self.b.call_address(site, callee, arguments);
        self.b.ret(Some(result));
    }

    fn leaf_arguments(&mut self) -> Vec<Node> {
        let modes = &self.world.routines.leaves.parameters;
        let argument =
            |&mode: &Mode| self.part(Kind::Compound, |this| this.simply(|this| this.right_operand(mode)));
        modes.iter().map(argument).collect()
    }

    fn leaf_that_returns(&mut self) -> Callee {
        let leaves = &self.world.routines.leaves;
        self.choices.weighted(&[(2, leaves.leaf), (1, leaves.forward)])
    }

    pub(super) fn leaf_call(&mut self) {
        let checked = self.world.routines.leaves.checked;
        let callee = if self.choices.one_in(3) { checked } else { self.leaf_that_returns() };
        let arguments = self.leaf_arguments();
        let result = self.invoke(&callee, &arguments);
        self.keep(result);
    }

    /// A call that becomes direct once its caller is inlined, as that of a comparator does.
    pub(super) fn callback(&mut self) {
        let callee = self.leaf_that_returns();
        let mut arguments = vec![self.b.address(callee.entity)];
        arguments.extend(self.leaf_arguments());
        let result = self.invoke(&self.world.routines.leaves.apply, &arguments);
        self.keep(result);
    }

    pub(super) fn tail_call(&mut self) {
        let (callee, condition) = (self.leaf_that_returns(), self.condition());
        self.leave_if(condition, |this| {
            let (address, arguments) = (this.b.address(callee.entity), this.leaf_arguments());
            if callee.result == this.function.result {
                return this.return_result_of(address, &arguments, false);
            }
            // A conversion comes between the call and the return, so this only looks like a tail call.
            let result = this.b.call(callee.entity, &arguments);
            let halved = this.with_constant(Op::LShr, result, 1);
            this.return_converted(halved);
        });
    }
}
