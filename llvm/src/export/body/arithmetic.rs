//! The floating operations.

use std::cmp::Ordering;

use firth_irgraph::{Domain, Mode, Node, Op, Opcode, Relation, Sign, SizeQuery};

use super::{Body, Result, Value, unsupported};

/// The instruction that does exactly what a binary operation does, on all operands.
fn binary_instruction(op: &Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::And => "and",
        Op::Or => "or",
        Op::Xor => "xor",
        Op::FAdd => "fadd",
        Op::FSub => "fsub",
        Op::FMul => "fmul",
        Op::FDiv => "fdiv",
        _ => return None,
    })
}

/// The same for a conversion between these modes.
fn conversion_instruction(op: &Op, from: Mode, to: Mode) -> Option<&'static str> {
    Some(match op {
        Op::Trunc => "trunc",
        Op::ZExt => "zext",
        Op::SExt => "sext",
        Op::FConv if from.lane().bits() < to.lane().bits() => "fpext",
        Op::FConv => "fptrunc",
        Op::IntToFloat(Sign::Signed) => "sitofp",
        Op::IntToFloat(Sign::Unsigned) => "uitofp",
        Op::Bitcast => "bitcast",
        Op::PtrToInt => "ptrtoint",
        Op::IntToPtr => "inttoptr",
        _ => return None,
    })
}

pub(super) fn lane_bits(mode: Mode) -> u16 {
    mode.lane().bits().expect("the operation is on integers")
}

impl Body<'_, '_> {
    pub(super) fn floating(&mut self, node: Node) -> Result<Value> {
        let (op, mode) = (self.graph.op(node), self.graph.mode(node));
        let operands = self.operands(node)?;
        if let Some(value) = self.work_round_llvm(op, mode, &operands) {
            return Ok(value);
        }
        if let (Some(instruction), [left, right]) = (binary_instruction(op), &operands[..]) {
            return Ok(self.define(mode, format_args!("{instruction} {left}, {}", right.text)));
        }
        let ty = self.module.types.of_mode(mode);
        if let [operand] = &operands[..]
            && let Some(instruction) = conversion_instruction(op, operand.mode, mode)
        {
            return Ok(self.define(mode, format_args!("{instruction} {operand} to {ty}")));
        }
        let zero_is_defined = || Value::int(Mode::I1, 0);
        Ok(match (op, &operands[..]) {
            (&Op::SymConst(symbol), []) => self.symbol(symbol)?,
            (Op::Unknown, []) => self.freeze(&self.typed(mode, "poison")),
            (Op::Freeze, [operand]) => self.freeze(operand),
            (Op::IsConstant, [operand]) => self.is_constant(operand),
            (&Op::ObjectSize(query), [address]) => self.object_size(query, mode, address),
            (Op::FrameAddress, []) => {
                self.define_by_intrinsic("frameaddress", mode, &[Value::int(Mode::I32, 0)])
            }
            (Op::ReturnAddress, []) => {
                let call = self.intrinsic("returnaddress", &[], Some(mode), &[Value::int(Mode::I32, 0)]);
                self.define(mode, call)
            }

            (Op::Neg, [operand]) => {
                self.define(mode, format_args!("sub {}, {}", Value::int(mode, 0), operand.text))
            }
            (Op::Not, [operand]) => {
                self.define(mode, format_args!("xor {operand}, {}", Value::int(mode, -1).text))
            }
            (&Op::MulHigh(sign), [left, right]) => self.high_product(sign, left, right),
            (Op::Shl, [value, amount]) => self.shift(node, "shl", value, amount),
            (Op::LShr, [value, amount]) => self.shift(node, "lshr", value, amount),
            (Op::AShr, [value, amount]) => self.shift(node, "ashr", value, amount),
            (Op::Rotr, [value, amount]) => {
                self.define_by_intrinsic("fshr", mode, &[value.clone(), value.clone(), amount.clone()])
            }
            (Op::Clz, [operand]) => {
                self.define_by_intrinsic("ctlz", mode, &[operand.clone(), zero_is_defined()])
            }
            (Op::Ctz, [operand]) => {
                self.define_by_intrinsic("cttz", mode, &[operand.clone(), zero_is_defined()])
            }
            (Op::Popcount, _) => self.define_by_intrinsic("ctpop", mode, &operands),
            (Op::BitReverse, _) => self.define_by_intrinsic("bitreverse", mode, &operands),
            (Op::ByteSwap, [operand]) => self.byte_swap(operand),
            (Op::Concat, [low, high]) => self.concatenate(mode, low, high),
            (Op::High, [whole]) => self.high_bits(whole, mode),

            (Op::FNeg, [operand]) => self.define(mode, format_args!("fneg {operand}")),
            (Op::FAbs, _) => self.define_by_intrinsic("fabs", mode, &operands),
            (&Op::Math(function), _) => self.math(function, mode, &operands)?,
            (&Op::FloatToInt(sign), [operand]) => {
                let instruction = if sign == Sign::Signed { "fptosi" } else { "fptoui" };
                let poison_if_out_of_range = self.convert(instruction, operand, mode);
                self.freeze(&poison_if_out_of_range)
            }

            (&Op::Cmp(relation), [left, right]) => {
                self.define(mode, format_args!("{} {left}, {}", comparison(relation), right.text))
            }
            (Op::Mux, [condition, if_true, if_false]) => {
                self.define(mode, format_args!("select {condition}, {if_true}, {if_false}"))
            }
            (Op::Offset, [base, offset]) => self.offset(node, base, offset),

            (Op::Compose, _) => self.compose(mode, &operands),
            (&Op::Extract(index), [compound]) => self.extract(compound, index, mode),
            (&Op::Insert(index), [compound, element]) => self.insert(compound, index, element),
            _ => return Err(unsupported(op)),
        })
    }

    fn is_constant(&mut self, operand: &Value) -> Value {
        if matches!(operand.mode, Mode::Aggregate(_)) {
            return Value::int(Mode::I1, 0);
        }
        let call =
            self.intrinsic("is.constant", &[operand.mode], Some(Mode::I1), std::slice::from_ref(operand));
        self.define(Mode::I1, call)
    }

    fn object_size(&mut self, query: SizeQuery, mode: Mode, address: &Value) -> Value {
        let flags = [query.minimum, query.null_is_unknown, query.dynamic];
        let mut arguments = vec![address.clone()];
        arguments.extend(flags.map(|flag| Value::int(Mode::I1, flag.into())));
        let call = self.intrinsic("objectsize", &[mode, Mode::Ptr], Some(mode), &arguments);
        self.define(mode, call)
    }

    /// A shift by the width or more is poison to LLVM.
    fn shift(&mut self, node: Node, instruction: &str, value: &Value, amount: &Value) -> Value {
        let shift = format!("{instruction} {value}, {}", amount.text);
        let [_, amount_node] = self.graph.operands(node);
        if self.is_below(amount_node, lane_bits(value.mode)) {
            return self.define(value.mode, shift);
        }
        let shifted = self.step(value.mode, shift);
        self.freeze(&shifted)
    }

    /// Whether each lane of an amount is a constant below the bound, or has been masked with one.
    fn is_below(&self, amount: Node, bound: u16) -> bool {
        let graph = self.graph;
        let is_small = |node: &Node| {
            let number = graph.as_const(*node).and_then(|value| value.to_u64());
            number.is_some_and(|number| number < bound.into())
        };
        match graph.opcode(amount) {
            Opcode::And => graph.inputs(amount).iter().any(is_small),
            Opcode::Compose => graph.inputs(amount).iter().all(is_small),
            _ => is_small(&amount),
        }
    }

    fn high_product(&mut self, sign: Sign, left: &Value, right: &Value) -> Value {
        let wide = left.mode.with_lane(Mode::Int(2 * lane_bits(left.mode)));
        let extension = if sign == Sign::Signed { "sext" } else { "zext" };
        let [wide_left, wide_right] = [left, right].map(|factor| self.convert(extension, factor, wide));
        let product = self.step(wide, format_args!("mul {wide_left}, {}", wide_right.text));
        self.high_bits(&product, left.mode)
    }

    /// As many of the highest bits as the narrower `mode` has.
    fn high_bits(&mut self, whole: &Value, mode: Mode) -> Value {
        let amount = Value::int(whole.mode, (lane_bits(whole.mode) - lane_bits(mode)).into()).text;
        let lowered = self.step(whole.mode, format_args!("lshr {whole}, {amount}"));
        self.define(mode, format_args!("trunc {lowered} to {}", self.module.types.of_mode(mode)))
    }

    fn concatenate(&mut self, mode: Mode, low: &Value, high: &Value) -> Value {
        let amount = Value::int(mode, lane_bits(low.mode).into()).text;
        let [low, high] = [low, high].map(|half| self.convert("zext", half, mode));
        let raised = self.step(mode, format_args!("shl {high}, {amount}"));
        self.define(mode, format_args!("or {raised}, {}", low.text))
    }

    /// `llvm.bswap` takes only an even number of bytes.
    fn byte_swap(&mut self, operand: &Value) -> Value {
        let bits = lane_bits(operand.mode);
        match (bits.cmp(&8), bits % 16) {
            (Ordering::Equal, _) => operand.clone(),
            (_, 0) => self.define_by_intrinsic("bswap", operand.mode, std::slice::from_ref(operand)),
            _ => {
                let even = operand.mode.with_lane(Mode::Int(bits + 8));
                let padded = self.convert("zext", operand, even);
                let call = self.intrinsic("bswap", &[even], Some(even), &[padded]);
                let swapped = self.step(even, call);
                self.high_bits(&swapped, operand.mode)
            }
        }
    }

    /// A constant distance from a constant address stays a constant, which inline assembly may demand.
    fn offset(&mut self, node: Node, base: &Value, offset: &Value) -> Value {
        let [base_node, offset_node] = self.graph.operands(node);
        match self.graph.as_i64(offset_node) {
            Some(bytes) if self.graph.opcode(base_node) == Opcode::SymConst => {
                self.typed(Mode::Ptr, self.module.offset_address(&base.text, bytes))
            }
            _ => self.define(base.mode, format_args!("getelementptr i8, {base}, {offset}")),
        }
    }
}

/// The instruction and its predicate. Firth's names of relations are LLVM's, with an `f` before those of floats.
fn comparison(relation: Relation) -> String {
    match relation.domain() {
        Domain::Float => format!("fcmp {}", &relation.name()[1..]),
        Domain::Signed | Domain::Unsigned => format!("icmp {}", relation.name()),
    }
}
