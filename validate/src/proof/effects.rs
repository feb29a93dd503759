//! The pinned operations that are modelled exactly: divisions, plain accesses, and the lifetimes of private slots.

use firth_irgraph::{self as ir, AliasTag, Align, BulkAccess, Mode, Node, Op, Opcode, Output, Sign, Symbol};

use super::side::{Access, Load};
use super::walk::{State, Walk};
use super::{Gap, Proof};
use crate::smt::{Binary, Kind, Sort, Tag, Term};

/// Where the bytes at an address are kept.
#[derive(Clone, Copy)]
enum Region {
    /// In this part of the [`State`].
    Changing(usize),
    ReadOnly(Term),
}

impl Walk<'_, '_> {
    pub(super) fn execute(&mut self, node: Node) -> Proof<()> {
        let graph = self.subject.graph;
        let op = graph.op(node);
        let mut operands = Vec::new();
        for (position, &input) in
            graph.inputs(node).iter().enumerate().filter(|&(_, &input)| graph.mode(input).is_data())
        {
            let term = self.value(input)?;
            operands.push(self.align(node, position, term));
        }
        match (op, &operands[..]) {
            (Op::Start, _) => {
                for (index, argument) in (0..).zip(self.entry.arguments.clone()) {
                    self.set_result(node, Output::Value(index), argument);
                }
            }
            (Op::Slot(_), _) => {
                let address = self
                    .subject
                    .slots
                    .get(&node)
                    .ok_or_else(|| Gap::not_modelled("the slots of an inlined callee"))?;
                self.values[node] = Some(*address);
            }
            (Op::Unreachable, _) => {
                let never = self.model.terms().truth(false);
                self.require(node, never, never, "it is not reached")?;
            }
            (&Op::Div(sign), &[left, right]) => self.divide(node, Binary::Div(sign), sign, [left, right])?,
            (&Op::Mod(sign), &[left, right]) => self.divide(node, Binary::Rem(sign), sign, [left, right])?,
            (Op::Load(access), &[address]) if access.is_plain() => self.load(node, access, address)?,
            (Op::Store(access), &[address, value]) if access.is_plain() => {
                self.store(node, access, address, value)?
            }
            (Op::CopyMemory(access), &[destination, source, size]) if !access.volatile => {
                self.copy(node, access, [destination, source], size)?;
            }
            (Op::FillMemory(access), &[destination, byte, size]) if !access.volatile => {
                let part = self.write_range(node, access.align, destination, size)?;
                self.write(part, Kind::Fill, &[destination, byte, size]);
            }
            (Op::LifetimeStart | Op::LifetimeEnd, &[address])
                if let Some(slot) = self.private_slot_at(address) =>
            {
                self.mark_lifetime(node, slot);
            }
            _ => self.event(node, operands)?,
        }
        Ok(())
    }

    pub(super) fn set_result(&mut self, tuple: Node, output: Output, term: Term) {
        if let Some(proj) = self.subject.graph.find_proj(tuple, output) {
            self.values[proj] = Some(term);
        }
    }

    pub(super) fn tag(&mut self, tag: Option<AliasTag>) -> Proof<Tag> {
        let spelling = self.subject.spelling;
        tag.map_or(Ok(0), |tag| spelling.tag_number(self.model, tag))
    }

    fn require(&mut self, node: Node, claim: Term, subject: Term, what: &str) -> Proof<()> {
        self.side.require(self.model, self.point(node), claim, subject, what)
    }

    /// Gives an operation's edges their conditions, and goes on as if it completes. Returns whether it has edges.
    fn branch_on_fault(&mut self, node: Node, completes: Term) -> bool {
        if !self.subject.graph.has_exception_edge(node) {
            return false;
        }
        let faults = self.model.terms().not(completes);
        self.take_edge(node, Output::Regular, completes);
        self.take_edge(node, Output::Exception, faults);
        self.reach = self.model.terms().and(self.reach, completes);
        true
    }

    /// The same for a load or a store. Returns the condition under which it does not take an exception edge.
    fn branch_on_null(&mut self, node: Node, address: Term) -> Proof<Term> {
        if !self.subject.graph.has_exception_edge(node) {
            return Ok(self.model.terms().truth(true));
        }
        self.rely_on(node, address, "its address")?;
        let is_not_null = self.model.terms().is_nonzero(address);
        self.branch_on_fault(node, is_not_null);
        Ok(is_not_null)
    }

    fn divide(&mut self, node: Node, operation: Binary, sign: Sign, [left, right]: [Term; 2]) -> Proof<()> {
        let graph = self.subject.graph;
        if !graph.mode(graph.input(node, 1)).is_int() {
            return Err(Gap::not_modelled("a division of vectors"));
        }
        self.rely_on(node, right, "its divisor")?;
        let terms = self.model.terms();
        let mut completes = terms.is_nonzero(right);
        if sign == Sign::Signed {
            let (minimum, minus_one) =
                (terms.sign_bit(terms.bits(left)), terms.constant_like(right, u128::MAX));
            let extremes = [terms.equal(left, minimum), terms.equal(right, minus_one)];
            let overflows = terms.all(extremes);
            let fits = terms.not(overflows);
            completes = terms.and(completes, fits);
        }
        let result = terms.divide(operation, left, right);
        if !self.branch_on_fault(node, completes) {
            self.require(node, completes, right, "its division does not fault")?;
        }
        self.set_result(node, Output::Value(0), result);
        Ok(())
    }

    fn private_slot_at(&mut self, address: Term) -> Option<usize> {
        let root = self.model.terms().root(address);
        self.model.objects.at(root)?.private
    }

    /// Checks what must hold of any access, but for the bytes being in an object, and tells where those are kept.
    fn locate(&mut self, node: Node, align: Align, address: Term, size: Term) -> Proof<Region> {
        let root = self.model.terms().root(address);
        let (is_empty, is_aligned) =
            (self.model.terms().is_zero(size), self.model.is_aligned(address, align));
        let claim = self.model.terms().or(is_empty, is_aligned);
        self.require(node, claim, root, "its address is aligned")?;
        if let Some(slot) = self.private_slot_at(address) {
            let is_alive = self.state.0[State::slot_is_alive(slot)];
            let claim = self.model.terms().or(is_empty, is_alive);
            self.require(node, claim, is_alive, "its slot is alive")?;
            return Ok(Region::Changing(State::slot_memory(slot)));
        }
        let contents = self.model.objects.at(root).and_then(|object| object.contents);
        // The path condition now says that the access completes, but the memory also goes along its exception edge.
        if contents.is_none() && !self.subject.graph.has_exception_edge(node) {
            /// After those of the node's operands.
            const MEMORY_PLACE: usize = 4;
            self.state.0[State::SHARED_MEMORY] =
                self.align(node, MEMORY_PLACE, self.state.0[State::SHARED_MEMORY]);
        }
        Ok(contents.map_or(Region::Changing(State::SHARED_MEMORY), Region::ReadOnly))
    }

    fn memory_of(&self, region: Region) -> Term {
        match region {
            Region::Changing(part) => self.state.0[part],
            Region::ReadOnly(contents) => contents,
        }
    }

    /// The sort in which a value lies in memory, and the term for its size.
    fn stored_form(&mut self, mode: Mode) -> Proof<(Sort, Term)> {
        let sort = self.sort(mode)?;
        let bytes = self.model.terms().bits_of(sort).div_ceil(8);
        if let Mode::Aggregate(ty) = mode
            && self.subject.spelling.declarations.layout_value(Symbol::Size(ty))
                != Some(u64::from(self.model.terms().bits_of(sort) / 8))
        {
            return Err(Gap::not_modelled("an access to an aggregate with padding"));
        }
        Ok((
            if sort == Sort::Pointer { sort } else { Sort::Bits(8 * bytes) },
            self.model.terms().index(bytes.into()),
        ))
    }

    fn load(&mut self, node: Node, access: &ir::Access, address: Term) -> Proof<()> {
        self.branch_on_null(node, address)?;
        let (sort, size) = self.stored_form(access.mode)?;
        let region = self.locate(node, access.align, address, size)?;
        // Nothing is ever stored in a constant, so a tag says nothing there.
        let tag = if matches!(region, Region::ReadOnly(_)) { 0 } else { self.tag(access.tag)? };
        let read = Access { at: self.point(node), address, size, writes: false };
        let load = Load { access: read, memory: self.memory_of(region), sort, tag };
        let mut value = self.side.load(self.model, load)?;
        if let Sort::Bits(bits) = self.sort(access.mode)? {
            value = self.model.terms().extract(value, 0, bits);
        }
        let value = self.align(node, 0, value);
        self.set_result(node, Output::Value(0), value);
        Ok(())
    }

    fn store(&mut self, node: Node, access: &ir::Access, address: Term, mut value: Term) -> Proof<()> {
        let completes = self.branch_on_null(node, address)?;
        let (sort, size) = self.stored_form(access.mode)?;
        if let Sort::Bits(bits) = sort {
            value = self.model.terms().resize(value, bits, Sign::Unsigned);
        }
        let part = self.write_range(node, access.align, address, size)?;
        let (before, tag) = (self.state.0[part], self.tag(access.tag)?);
        self.write(part, Kind::Store(tag), &[address, value]);
        self.state.0[part] = self.model.terms().ite(completes, self.state.0[part], before);
        Ok(())
    }

    /// Checks a write, and returns the part of the state that it changes.
    fn write_range(&mut self, node: Node, align: Align, address: Term, size: Term) -> Proof<usize> {
        let Region::Changing(part) = self.locate(node, align, address, size)? else {
            return Err(Gap::not_modelled("a write to a constant"));
        };
        self.side.access(self.model, Access { at: self.point(node), address, size, writes: true })?;
        Ok(part)
    }

    fn write(&mut self, part: usize, kind: Kind, operands: &[Term]) {
        self.state.0[part] =
            self.model.terms().make(kind, Sort::Memory, &[&[self.state.0[part]], operands].concat());
    }

    fn copy(
        &mut self,
        node: Node,
        access: &BulkAccess,
        [destination, source]: [Term; 2],
        size: Term,
    ) -> Proof<()> {
        let source_region = self.locate(node, access.align, source, size)?;
        self.side
            .access(self.model, Access { at: self.point(node), address: source, size, writes: false })?;
        let part = self.write_range(node, access.align, destination, size)?;
        let roots = [destination, source].map(|address| self.model.terms().root(address));
        if !access.may_overlap && !self.model.are_different_objects(roots[0], roots[1]) {
            let terms = self.model.terms();
            let [to, from] = [destination, source].map(|address| terms.as_integer(address));
            let gaps = [terms.sub(to, from), terms.sub(from, to)];
            let [clear_above, clear_below] = gaps.map(|gap| terms.at_most(Sign::Unsigned, size, gap));
            let alternatives = [terms.equal(to, from), terms.and(clear_above, clear_below)];
            let claim = terms.any(alternatives);
            self.require(node, claim, roots[0], "its ranges do not overlap")?;
        }
        self.write(part, Kind::Copy, &[destination, self.memory_of(source_region), source, size]);
        Ok(())
    }

    fn mark_lifetime(&mut self, marker: Node, slot: usize) {
        let graph = self.subject.graph;
        let begins = graph.opcode(marker) == Opcode::LifetimeStart;
        self.state.0[State::slot_is_alive(slot)] = self.model.terms().truth(begins);
        // Nothing reads a dead slot, so its bytes are the same in both versions whatever they did before.
        let meaning =
            if begins { format!("slot {slot} from {}", graph.number(marker)) } else { "dead".into() };
        self.state.0[State::slot_memory(slot)] = self.model.named(meaning, Sort::Memory);
    }
}
