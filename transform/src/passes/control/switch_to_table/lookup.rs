//! The cheapest way from an index to one of a list of constants.

use firth_irgraph::{
    Access, Constant, Declarations, Entity, EntityData, EntityKind, Global, Graph, Linkage, Mode, Node, Op,
    Output, Program, Scalar, Sign, Symbol, TypeKind,
};

pub(super) enum Lookup {
    /// Every entry is this value, which need not be a constant.
    Same(Node),
    /// The entries rise evenly, modulo their width.
    Linear { first: i64, step: i64 },
    /// The entries are fields of a word of the target, each `2^log_width` bits wide.
    Packed { word: Scalar, log_width: u32 },
    /// The entries are in memory, with this mode. Integers are extended from there with this sign.
    Table { entries: Vec<Constant>, mode: Mode, sign: Sign },
}

/// The number of bits up to the highest that is set in any of the numbers.
fn significant_bits(numbers: impl Iterator<Item = u64>) -> u32 {
    u64::BITS - numbers.fold(0, |all, number| all | number).leading_zeros()
}

/// The width of the narrowest integer in memory that has so many bits.
fn stored_width(bits: u32) -> u32 {
    bits.max(8).next_power_of_two()
}

/// The node as an element of a global's initialiser, if it can be one.
fn as_entry(declarations: &Declarations, graph: &Graph, value: Node) -> Option<Constant> {
    match graph.op(value) {
        Op::Const(scalar) => Some(declarations.const_scalar(scalar.clone())),
        &Op::SymConst(Symbol::Address(entity)) => {
            let data = declarations.entity(entity);
            let is_fixed = data.as_function().is_some() || !data.as_global()?.thread_local;
            // The linker may discard a member of a comdat group, but not the table that refers to it.
            (is_fixed && data.comdat.is_none()).then(|| declarations.const_address(entity, 0))
        }
        _ => None,
    }
}

impl Lookup {
    pub(super) fn of(declarations: &Declarations, graph: &Graph, values: &[Node]) -> Option<Self> {
        if values.iter().all(|&value| value == values[0]) {
            return Some(Self::Same(values[0]));
        }
        match graph.mode(values[0]) {
            Mode::Int(bits @ ..=64) => {
                let numbers: Vec<i64> =
                    values.iter().map(|&value| graph.as_i64(value)).collect::<Option<_>>()?;
                Some(Self::of_integers(declarations, bits, &numbers))
            }
            Mode::Int(_) => None,
            mode => {
                let entries = values.iter().map(|&value| as_entry(declarations, graph, value));
                Some(Self::Table { entries: entries.collect::<Option<_>>()?, mode, sign: Sign::Unsigned })
            }
        }
    }

    /// The numbers have so many bits, and are sign-extended.
    fn of_integers(declarations: &Declarations, bits: u16, numbers: &[i64]) -> Self {
        let unsigned = |number: i64| number.cast_unsigned() & (u64::MAX >> (64 - bits));

        let (first, step) = (numbers[0], numbers[1].wrapping_sub(numbers[0]));
        if numbers.windows(2).all(|pair| unsigned(pair[0].wrapping_add(step)) == unsigned(pair[1])) {
            return Self::Linear { first, step };
        }

        let target = declarations.target().description();
        let unsigned_bits = significant_bits(numbers.iter().map(|&number| unsigned(number)));
        let field_width = unsigned_bits.next_power_of_two();
        if numbers.len() as u64 * u64::from(field_width) <= target.word_bits.into() {
            let fields =
                numbers.iter().rev().fold(0, |word, &number| (word << field_width) | unsigned(number));
            return Self::Packed {
                word: Scalar::from_bits(target.word(), fields),
                log_width: field_width.ilog2(),
            };
        }

        let magnitudes = numbers.iter().map(|&number| if number < 0 { !number } else { number });
        let signed_width = stored_width(1 + significant_bits(magnitudes.map(i64::cast_unsigned)));
        let unsigned_width = stored_width(unsigned_bits);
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
            Self::Packed { ref word, log_width } => {
                let index = graph.resize(index, word.mode(), Sign::Unsigned);
                let position = with_constant(graph, Op::Shl, index, log_width.into());
                let word = graph.constant(word.clone());
                let shifted = graph.lshr(word, position);
                let field_width = 1 << log_width;
                let field = with_constant(graph, Op::And, shifted, (1 << field_width) - 1);
                graph.resize(field, result, Sign::Unsigned)
            }
            Self::Table { ref entries, mode, sign } => {
                let layout = program.data_layout().of(mode).expect("a scalar has a layout");
                let table = graph.address(add_table(program, mode, entries));
                let offset = with_constant(graph, Op::Mul, index, layout.size.cast_signed());
                // Nothing writes the table, so the load needs no place in the memory chain.
                let memory = graph.floating(Op::NoMem, Mode::Memory, &[]);
                let address = graph.offset(table, offset);
                let access = Access::new(mode, layout.align);
                let load = graph.pinned(block, Op::Load(access), Mode::Tuple, &[memory, address]);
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
    global.initialiser = Some(program.const_elements(ty, entries.to_vec()));
    global.read_only = true;
    let mut data = EntityData::new(ty, EntityKind::Global(global));
    data.linkage = Linkage::Private;
    data.unnamed_address = true;
    data.dso_local = true;
    program.add_entity("switch.table", data)
}
