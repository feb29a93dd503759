//! The cheapest way from an index to one of a list of constants.

use firth_irgraph::{
    Access, Constant, Declarations, Entity, EntityData, EntityKind, Global, Graph, Linkage, Mode, Node, Op,
    Output, Program, Scalar, Sign, Symbol, TypeKind,
};

/// The word that small entries are packed into.
const WORD: Mode = Mode::I32;

pub(super) enum Lookup {
    /// Every entry is this value, which need not be a constant.
    Same(Node),
    /// The entries rise evenly, modulo their width.
    Linear { first: i64, step: i64 },
    /// The entries are fields of a word, each `2^log_width` bits wide.
    Packed { word: u64, log_width: u32 },
    /// The entries are in memory, with this mode. Integers are extended from there with this sign.
    Table { entries: Vec<Constant>, mode: Mode, sign: Sign },
}

impl Lookup {
    pub(super) fn of(declarations: &Declarations, graph: &Graph, values: &[Node]) -> Option<Self> {
        if values.iter().all(|&value| value == values[0]) {
            return Some(Self::Same(values[0]));
        }
        let mode = graph.mode(values[0]);
        if let Mode::Int(bits) = mode {
            let numbers: Vec<i64> = values.iter().map(|&value| graph.as_i64(value)).collect::<Option<_>>()?;
            return (bits <= 64).then(|| Self::of_integers(declarations, bits, &numbers));
        }
        let entry = |&value: &Node| match graph.op(value) {
            Op::Const(scalar) => Some(declarations.const_scalar(scalar.clone())),
            &Op::SymConst(Symbol::Address(entity)) => {
                let data = declarations.entity(entity);
                let is_fixed = data.as_function().is_some() || !data.as_global()?.thread_local;
                // The linker may discard a member of a comdat group, but not the table that refers to it.
                (is_fixed && data.comdat.is_none()).then(|| declarations.const_address(entity, 0))
            }
            _ => None,
        };
        Some(Self::Table {
            entries: values.iter().map(entry).collect::<Option<_>>()?,
            mode,
            sign: Sign::Unsigned,
        })
    }

    fn of_integers(declarations: &Declarations, bits: u16, numbers: &[i64]) -> Self {
        let unsigned = |number: i64| number.cast_unsigned() & (u64::MAX >> (64 - bits));
        let (first, step) = (numbers[0], numbers[1].wrapping_sub(numbers[0]));
        if numbers.windows(2).all(|pair| unsigned(pair[0].wrapping_add(step)) == unsigned(pair[1])) {
            return Self::Linear { first, step };
        }
        let width_of = |all: u64| u64::BITS - all.leading_zeros();
        let unsigned_width = width_of(numbers.iter().fold(0, |all, &number| all | unsigned(number)));
        let signed_width = 1 + width_of(
            numbers.iter().fold(0, |all, &number| all | (number ^ number >> 63).cast_unsigned()),
        );
        let field = unsigned_width.next_power_of_two();
        if numbers.len() as u64 * u64::from(field) <= 32 {
            let word = numbers.iter().rev().fold(0, |word, &number| word << field | unsigned(number));
            return Self::Packed { word, log_width: field.ilog2() };
        }
        let [unsigned_width, signed_width] =
            [unsigned_width, signed_width].map(|width| width.max(8).next_power_of_two());
        let sign = if unsigned_width <= signed_width { Sign::Unsigned } else { Sign::Signed };
        let mode = Mode::Int(unsigned_width.min(signed_width) as u16);
        let entries = numbers.iter().map(|&number| match sign {
            Sign::Unsigned => declarations.const_scalar(Scalar::from_bits(mode, unsigned(number))),
            Sign::Signed => declarations.const_scalar(Scalar::int(mode, number)),
        });
        Self::Table { entries: entries.collect(), mode, sign }
    }

    /// The entry at an index that is known to be in range in the block.
    pub(super) fn build(
        &self,
        program: &mut Program,
        graph: &mut Graph,
        block: Node,
        index: Node,
        result: Mode,
    ) -> Node {
        match *self {
            Self::Same(value) => value,
            Self::Linear { first, step } => {
                let index = graph.resize(index, result, Sign::Unsigned);
                let rise = with_constant(graph, Op::Mul, index, step);
                with_constant(graph, Op::Add, rise, first)
            }
            Self::Packed { word, log_width } => {
                let index = graph.resize(index, WORD, Sign::Unsigned);
                let position = with_constant(graph, Op::Shl, index, log_width.into());
                let word = graph.constant(Scalar::from_bits(WORD, word));
                let shifted = graph.lshr(word, position);
                let field = with_constant(graph, Op::And, shifted, (1 << (1 << log_width)) - 1);
                graph.resize(field, result, Sign::Unsigned)
            }
            Self::Table { ref entries, mode, sign } => {
                let layout = program.data_layout().of(mode).expect("a scalar has a layout");
                let table = add_table(program, mode, entries);
                let (table, offset) =
                    (graph.address(table), with_constant(graph, Op::Mul, index, layout.size as i64));
                let inputs = [graph.floating(Op::NoMem, Mode::Memory, &[]), graph.offset(table, offset)];
                let load =
                    graph.pinned(block, Op::Load(Access::new(mode, layout.align)), Mode::Tuple, &inputs);
                let value = graph.new_proj(load, Output::Value(0), mode);
                if mode.is_int() { graph.resize(value, result, sign) } else { value }
            }
        }
    }
}

fn with_constant(graph: &mut Graph, op: Op, left: Node, right: i64) -> Node {
    let right = graph.int(graph.mode(left), right);
    graph.binary(op, left, right)
}

fn add_table(program: &mut Program, mode: Mode, entries: &[Constant]) -> Entity {
    let array = TypeKind::Array(program.types().of_mode(mode), entries.len() as u64);
    let ty = program.types().intern(array).expect("a table is hardly larger than its switch");
    let mut global = Global::default();
    (global.initialiser, global.read_only) = (Some(program.const_elements(ty, entries.to_vec())), true);
    let mut data = EntityData::new(ty, EntityKind::Global(global));
    (data.linkage, data.unnamed_address, data.dso_local) = (Linkage::Private, true, true);
    program.add_entity("switch.table", data)
}
