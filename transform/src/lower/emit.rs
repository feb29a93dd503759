//! Making the nodes that replace a lowered one.
//!
//! The graph's own folding is free to turn an expansion back into what it came from, and may be off. So the
//! lowerings make their nodes here, where constants are evaluated, neutral operands dropped and values
//! numbered, and nothing else is rewritten.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Relation, Scalar, Sign, evaluate};
use smallvec::SmallVec;

use super::word::Word;

/// The nodes that a lowering has work for.
pub(super) fn find(graph: &Graph, wanted: impl Fn(Node) -> bool) -> Vec<Node> {
    graph.nodes().filter(|&node| wanted(node)).collect()
}

/// As [`find`], and quicker, where only nodes of these opcodes can be wanted.
pub(super) fn find_among<const N: usize>(
    graph: &Graph,
    opcodes: [Opcode; N],
    wanted: impl Fn(Node) -> bool,
) -> Vec<Node> {
    graph.nodes_of(opcodes).filter(|&node| wanted(node)).collect()
}

/// Makes nodes in a graph, as LLVM's `IRBuilder` does. By convention a variable that holds one is called `e`.
pub(super) struct Emitter<'a> {
    pub(super) graph: &'a mut Graph,
    pub(super) word: Word,
}

impl Drop for Emitter<'_> {
    fn drop(&mut self) {
        self.graph.set_current_location(None);
    }
}

macro_rules! binary_operations {
    ($($method:ident $op:ident)*) => {$(
        pub(super) fn $method(&mut self, left: Node, right: Node) -> Node {
            self.binary(Op::$op, left, right)
        }
    )*};
}

impl<'a> Emitter<'a> {
    pub(super) fn new(graph: &'a mut Graph, word: Word) -> Self {
        Self { graph, word }
    }

    /// Gives new nodes the source location of this one.
    pub(super) fn locate_at(&mut self, node: Node) {
        self.graph.set_current_location(self.graph.location(node));
    }

    /// The width of an integer.
    pub(super) fn bits(&self, value: Node) -> u16 {
        self.graph.mode(value).bits().expect("the value is an integer")
    }

    /// Whether the value is this constant.
    pub(super) fn is(&self, value: Node, constant: i64) -> bool {
        self.graph.as_i64(value) == Some(constant)
    }

    pub(super) fn as_u64(&self, value: Node) -> Option<u64> {
        self.graph.as_const(value)?.to_u64()
    }

    /// Exactly this node, which is shared with no other and survives even if it is constant.
    pub(super) fn exact(&mut self, op: Op, mode: Mode, inputs: &[Node]) -> Node {
        self.graph.new_node(op, mode, None, inputs)
    }

    /// A node with the value of this floating operation.
    pub(super) fn node(&mut self, op: Op, mode: Mode, inputs: &[Node]) -> Node {
        if let &[left, right] = inputs
            && op.is_commutative()
            && self.graph.as_const(left).is_some()
            && self.graph.as_const(right).is_none()
        {
            return self.node(op, mode, &[right, left]);
        }
        if let Some(known) = self.folded(&op, mode, inputs) {
            return known;
        }
        let node = self.exact(op, mode, inputs);
        match self.graph.find_twin(node) {
            Some(twin) => {
                self.graph.kill(node);
                twin
            }
            None => node,
        }
    }

    /// The constant or the operand that a floating operation yields, if its constant operands decide that.
    pub(super) fn folded(&mut self, op: &Op, mode: Mode, inputs: &[Node]) -> Option<Node> {
        self.evaluated(op, mode, inputs).or_else(|| self.operand_equal_to(op, inputs))
    }

    fn evaluated(&mut self, op: &Op, mode: Mode, inputs: &[Node]) -> Option<Node> {
        let operands: Option<SmallVec<[&Scalar; 3]>> =
            inputs.iter().map(|&input| self.graph.as_const(input)).collect();
        let value = evaluate(op, mode, &operands?)?;
        Some(self.graph.constant(value))
    }

    /// The operand that the operation yields unchanged, if there is one.
    fn operand_equal_to(&self, op: &Op, inputs: &[Node]) -> Option<Node> {
        use Op::{AShr, Add, And, LShr, Mul, MulHigh, Mux, Offset, Or, Shl, Sub, Xor};
        match (op, inputs) {
            (Mux, &[_, if_true, if_false]) if if_true == if_false => Some(if_true),
            (Mux, &[condition, if_true, if_false]) => {
                self.as_u64(condition).map(|holds| if holds == 1 { if_true } else { if_false })
            }
            (Shl | LShr | AShr, &[value, _]) if self.is(value, 0) => Some(value),
            (_, &[left, right]) => match (op, self.graph.as_i64(right)?) {
                (Add | Sub | Or | Xor | Shl | LShr | AShr | Offset, 0) | (And, -1) | (Mul, 1) => Some(left),
                (And | Mul | MulHigh(_), 0) | (Or, -1) => Some(right),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn unary(&mut self, op: Op, operand: Node) -> Node {
        self.node(op, self.graph.mode(operand), &[operand])
    }

    pub(super) fn binary(&mut self, op: Op, left: Node, right: Node) -> Node {
        self.node(op, self.graph.mode(left), &[left, right])
    }

    binary_operations! { add Add  sub Sub  and And  or Or  xor Xor }

    /// A binary operation whose right operand is a constant.
    pub(super) fn immediate(&mut self, op: Op, left: Node, right: impl Into<i64>) -> Node {
        let right = self.graph.int(self.graph.mode(left), right.into());
        self.binary(op, left, right)
    }

    /// The product with a constant, as a shift if it can be.
    pub(super) fn scale(&mut self, value: Node, factor: i64) -> Node {
        match Scalar::int(self.graph.mode(value), factor).exact_log2() {
            Some(shift) => self.immediate(Op::Shl, value, shift),
            None => self.immediate(Op::Mul, value, factor),
        }
    }

    pub(super) fn word_constant(&mut self, value: impl Into<i64>) -> Node {
        self.graph.int(self.word.mode(), value.into())
    }

    /// The lowest `count` bits of a value, in its mode.
    pub(super) fn low_bits(&mut self, value: Node, count: u16) -> Node {
        let mask = self.graph.constant(Scalar::low_mask(self.graph.mode(value), count));
        self.and(value, mask)
    }

    pub(super) fn compare(&mut self, relation: Relation, left: Node, right: Node) -> Node {
        self.node(Op::Cmp(relation), Mode::I1, &[left, right])
    }

    /// A comparison with a constant.
    pub(super) fn test(&mut self, relation: Relation, left: Node, right: i64) -> Node {
        let right = self.graph.int(self.graph.mode(left), right);
        self.compare(relation, left, right)
    }

    pub(super) fn mux(&mut self, condition: Node, if_true: Node, if_false: Node) -> Node {
        self.node(Op::Mux, self.graph.mode(if_true), &[condition, if_true, if_false])
    }

    /// An integer cut or extended to another width, in one step if it was itself cut or extended.
    pub(super) fn resize(&mut self, value: Node, mode: Mode, sign: Sign) -> Node {
        let from = self.bits(value);
        let to = mode.bits().expect("the mode is an integer");
        let (op, operand) = match self.graph.op(value) {
            _ if from == to => return value,
            Op::ZExt if from < to => (Op::ZExt, self.graph.input(value, 0)),
            Op::SExt if from < to && sign == Sign::Signed => (Op::SExt, self.graph.input(value, 0)),
            Op::ZExt | Op::SExt if self.graph.mode(self.graph.input(value, 0)) == mode => {
                return self.graph.input(value, 0);
            }
            _ if from > to => (Op::Trunc, value),
            _ if sign == Sign::Signed => (Op::SExt, value),
            _ => (Op::ZExt, value),
        };
        self.node(op, mode, &[operand])
    }

    /// An integer cut or zero-extended to another width.
    pub(super) fn convert(&mut self, value: Node, mode: Mode) -> Node {
        self.resize(value, mode, Sign::Unsigned)
    }

    /// An integer cut or zero-extended to a word.
    pub(super) fn convert_to_word(&mut self, value: Node) -> Node {
        self.convert(value, self.word.mode())
    }

    /// The same bits in another scalar mode, where one of the two modes is an integer.
    pub(super) fn reinterpret(&mut self, value: Node, mode: Mode) -> Node {
        let op = match (self.graph.mode(value), mode) {
            (from, to) if from == to => return value,
            (Mode::Ptr, _) => Op::PtrToInt,
            (_, Mode::Ptr) => Op::IntToPtr,
            _ => Op::Bitcast,
        };
        self.node(op, mode, &[value])
    }

    /// The field of an integer that begins at bit `first`, or what there is of it.
    pub(super) fn field(&mut self, value: Node, first: u16, mode: Mode) -> Node {
        let shifted = self.immediate(Op::LShr, value, first);
        self.convert(shifted, mode)
    }

    /// The `Concat` of two words, as the operand of a double-word operation.
    pub(super) fn pair(&mut self, low: Node, high: Node) -> Node {
        self.exact(Op::Concat, self.word.double(), &[low, high])
    }

    /// The two words of the result of a double-word operation.
    pub(super) fn unpair(&mut self, value: Node) -> [Node; 2] {
        [Op::Trunc, Op::High].map(|half| self.exact(half, self.word.mode(), &[value]))
    }

    /// The address so many bytes after another. Constant offsets are summed.
    pub(super) fn offset(&mut self, mut base: Node, mut bytes: Node) -> Node {
        if matches!(self.graph.op(base), Op::Offset) && self.graph.as_const(bytes).is_some() {
            let [inner, earlier] = self.graph.operands(base);
            if self.graph.as_const(earlier).is_some() {
                base = inner;
                bytes = self.add(earlier, bytes);
            }
        }
        self.binary(Op::Offset, base, bytes)
    }

    pub(super) fn offset_by(&mut self, base: Node, bytes: u64) -> Node {
        if bytes == 0 {
            return base;
        }
        let bytes = self.word_constant(bytes as i64);
        self.offset(base, bytes)
    }
}
