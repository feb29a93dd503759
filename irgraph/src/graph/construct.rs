//! Making nodes. Floating ones are folded and numbered on the way.

use super::{Graph, Node};
use crate::{Entity, Mode, Op, Output, Relation, Scalar, Sign, Symbol, fold};

macro_rules! binary_constructors {
    ($($method:ident $op:ident)*) => {$(
        #[doc = concat!("An [`Op::", stringify!($op), "`] in the mode of its first operand.")]
        pub fn $method(&mut self, left: Node, right: Node) -> Node {
            self.binary(Op::$op, left, right)
        }
    )*};
}

impl Graph {
    /// Whether [`floating`](Self::floating) folds and numbers. It does in a new graph.
    pub fn is_folding(&self) -> bool {
        self.folding
    }

    /// Turns folding and value numbering of new nodes on or off. Constants are always interned.
    pub fn set_folding(&mut self, folding: bool) {
        self.folding = folding;
    }

    /// A node with the value of this floating operation: a constant, an existing node, or else a new one.
    ///
    /// Which identities are applied may change between releases, so do not assume that the result has this
    /// operation. Passing a pinned operation is a mistake, for which debug builds panic.
    pub fn floating(&mut self, op: Op, mode: Mode, inputs: &[Node]) -> Node {
        debug_assert!(op.opcode().is_floating(), "{} needs a block", op.opcode());
        if op.opcode().is_distinct() || !(self.folding || inputs.is_empty()) {
            return self.new_node(op, mode, None, inputs);
        }
        if let &[left, right] = inputs
            && let Some(swapped) = self.canonical_swap(&op, left, right)
        {
            return self.floating(swapped, mode, &[right, left]);
        }
        fold::simplify(self, &op, mode, inputs).unwrap_or_else(|| self.numbered(op, mode, inputs))
    }

    /// The operation to apply to the exchanged operands, if that is their canonical order: constants last,
    /// and otherwise older nodes first.
    fn canonical_swap(&self, op: &Op, left: Node, right: Node) -> Option<Op> {
        let rank = |node| (self.as_const(node).is_some(), self.number(node));
        match op {
            Op::Cmp(relation) => (rank(left) > rank(right)).then(|| Op::Cmp(relation.swapped())),
            _ => (op.is_commutative() && rank(left) > rank(right)).then(|| op.clone()),
        }
    }

    /// Folds and numbers a floating node again after its inputs have changed. Returns a simpler or older
    /// node that can replace it, if there is one.
    pub fn refold(&mut self, node: Node) -> Option<Node> {
        let (mut op, mode) = (self.op(node).clone(), self.mode(node));
        if !op.opcode().is_floating() {
            return None;
        }
        let mut inputs = smallvec::SmallVec::<[Node; 4]>::from_slice(self.inputs(node));
        if let [left, right] = inputs[..]
            && let Some(swapped) = self.canonical_swap(&op, left, right)
        {
            op = swapped;
            inputs.swap(0, 1);
            self.set_op(node, op.clone(), mode);
            self.set_inputs(node, &inputs);
        }
        self.current_location = self.location(node);
        let simpler = fold::simplify(self, &op, mode, &inputs).filter(|&simpler| simpler != node);
        simpler.or_else(|| self.find_twin(node))
    }

    /// A new node in a block.
    pub fn pinned(&mut self, block: Node, op: Op, mode: Mode, inputs: &[Node]) -> Node {
        self.new_node(op, mode, Some(block), inputs)
    }

    /// A new block that is entered through these control edges.
    pub fn new_block(&mut self, edges: &[Node]) -> Node {
        self.new_node(Op::Block, Mode::Block, None, edges)
    }

    /// The `Proj` that reads this output of a tuple, made if there is none.
    pub fn proj(&mut self, tuple: Node, output: Output, mode: Mode) -> Node {
        self.find_proj(tuple, output).unwrap_or_else(|| self.new_proj(tuple, output, mode))
    }

    /// A `Proj` for an output that has none yet. Unlike [`proj`](Self::proj) it takes O(1).
    pub fn new_proj(&mut self, tuple: Node, output: Output, mode: Mode) -> Node {
        self.new_node(Op::Proj(output), mode, self.block(tuple), &[tuple])
    }

    /// The `Const` with this value.
    pub fn constant(&mut self, value: impl Into<Scalar>) -> Node {
        let value = value.into();
        let mode = value.mode();
        self.numbered(Op::Const(value), mode, &[])
    }

    /// The integer `value`, cut or sign-extended to the mode. Panics unless the mode is scalar.
    pub fn int(&mut self, mode: Mode, value: i64) -> Node {
        self.constant(Scalar::int(mode, value))
    }

    /// The address of a function, global or alias.
    pub fn address(&mut self, entity: Entity) -> Node {
        self.numbered(Op::SymConst(Symbol::Address(entity)), Mode::Ptr, &[])
    }

    /// A new `Unknown`.
    pub fn unknown(&mut self, mode: Mode) -> Node {
        self.new_node(Op::Unknown, mode, None, &[])
    }

    /// A floating operation in the mode of its operand.
    pub fn unary(&mut self, op: Op, operand: Node) -> Node {
        self.floating(op, self.mode(operand), &[operand])
    }

    /// A floating operation in the mode of its first operand.
    pub fn binary(&mut self, op: Op, left: Node, right: Node) -> Node {
        self.floating(op, self.mode(left), &[left, right])
    }

    binary_constructors! {
        add Add  sub Sub  mul Mul  and And  or Or  xor Xor  shl Shl  lshr LShr  ashr AShr  offset Offset
    }

    /// Whether the operands stand in the relation.
    pub fn compare(&mut self, relation: Relation, left: Node, right: Node) -> Node {
        self.floating(Op::Cmp(relation), self.mode(left).with_lane(Mode::I1), &[left, right])
    }

    /// One of two values.
    pub fn mux(&mut self, condition: Node, if_true: Node, if_false: Node) -> Node {
        self.floating(Op::Mux, self.mode(if_true), &[condition, if_true, if_false])
    }

    /// An integer cut or extended to another width, or itself if it has that width.
    pub fn resize(&mut self, value: Node, mode: Mode, sign: Sign) -> Node {
        let op = match (self.mode(value).lane().bits().cmp(&mode.lane().bits()), sign) {
            (std::cmp::Ordering::Equal, _) => return value,
            (std::cmp::Ordering::Greater, _) => Op::Trunc,
            (_, Sign::Signed) => Op::SExt,
            (_, Sign::Unsigned) => Op::ZExt,
        };
        self.floating(op, mode, &[value])
    }

    /// The one value that a `Phi` merges apart from itself, if it is only one.
    pub fn trivial_phi_value(&self, phi: Node) -> Option<Node> {
        let mut others = self.inputs(phi).iter().filter(|&&input| input != phi);
        let first = *others.next()?;
        others.all(|&input| input == first).then_some(first)
    }
}
