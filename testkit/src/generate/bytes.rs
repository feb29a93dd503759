//! Work on strings of bytes as C programs do it: through the C library, or one byte at a time.

use firth_irgraph::{Access, Align, Entity, Mode, Node, Op, Program, Relation, Sign, Signature, SizeQuery};

use super::body::{Body, Statement};
use super::recipe::when;

/// The functions of the C library that programs call. All that they do shows in their results and in memory.
const STRING_FUNCTIONS: [&str; 6] = ["strlen", "memcmp", "memmove", "memset", "strcpy", "__memmove_chk"];

pub(super) struct Strings {
    /// In the order of [`STRING_FUNCTIONS`].
    functions: [Entity; 6],
    text: Entity,
}

impl Strings {
    pub(super) fn declare(program: &mut Program) -> Self {
        let (int, pointer) = (program.types().int(32), program.types().pointer());
        let size = program.types().of_mode(program.data_layout().index_mode());
        let mut signatures = [
            Signature::new([pointer], Some(size)),
            Signature::new([pointer, pointer, size], Some(int)),
            Signature::new([pointer, pointer, size], Some(pointer)),
            Signature::new([pointer, int, size], Some(pointer)),
            Signature::new([pointer, pointer], Some(pointer)),
            Signature::new([pointer, pointer, size, size], Some(pointer)),
        ]
        .into_iter();
        let functions =
            STRING_FUNCTIONS.map(|name| program.add_function(name, signatures.next().expect("each has one")));
        Self { functions, text: program.add_c_string("text", "two\0strings") }
    }
}

impl Body<'_> {
    pub(super) fn byte_statement(&mut self) {
        let statement = self.choices.weighted::<Statement>(&[
            (2, Self::gather_bytes),
            (2, Self::scatter_bytes),
            (when(self.features.calls, 5), Self::string_call),
        ]);
        statement(self);
    }

    /// The addresses of adjacent bytes, each with its position in an `i32`. Now and then one is out of line.
    fn adjacent_bytes(&mut self) -> Vec<(Node, i64)> {
        let (start, count) = (self.place().address, self.choices.pick(&[2, 4, 4, 3]));
        let (is_reversed, slip) = (self.choices.one_in(2), i64::from(self.choices.one_in(6)));
        let byte = |index: i64| {
            let offset = self.index(if index == 1 { index + slip } else { index });
            (self.b.offset(start, offset), 8 * if is_reversed { count - 1 - index } else { index })
        };
        (0..count).map(byte).collect()
    }

    fn gather_bytes(&mut self) {
        let (access, mut parts) = (Access::new(Mode::I8, Align::BYTE), Vec::new());
        for (address, shift) in self.adjacent_bytes() {
            if self.choices.one_in(12) {
                let value = self.constant(Mode::I8);
                self.b.store(access, address, value);
            }
            let byte = self.b.load(access, address);
            let wide = self.b.resize(byte, Mode::I32, Sign::Unsigned);
            parts.push(self.with_constant(Op::Shl, wide, shift));
        }
        let number = parts.into_iter().reduce(|all, part| self.b.or(all, part)).expect("there are two");
        self.keep(number);
    }

    fn scatter_bytes(&mut self) {
        let (number, is_constant) = (self.value(Mode::I32), self.choices.one_in(2));
        for (address, shift) in self.adjacent_bytes() {
            let shifted = self.with_constant(Op::LShr, number, shift);
            let byte = if is_constant {
                self.constant(Mode::I8)
            } else {
                self.b.resize(shifted, Mode::I8, Sign::Unsigned)
            };
            self.b.store(Access::new(Mode::I8, Align::BYTE), address, byte);
        }
    }

    fn string_call(&mut self) {
        let Strings { functions: [strlen, memcmp, memmove, memset, strcpy, checked_memmove], text } =
            self.world.strings;
        let (first, second, count) = (self.place().address, self.place().address, self.choices.below(12));
        let count = self.index(count as i64);
        match self.choices.below(6) {
            0 => {
                let text = self.b.address(text);
                let tail = self.b.offset(text, count);
                let length = self.b.call(strlen, &[tail]);
                self.keep(length);
            }
            1 => {
                let (order, relation) = (
                    self.b.call(memcmp, &[first, second, count]),
                    self.choices.pick(&[Relation::EQ, Relation::SLT]),
                );
                let holds = self.compare_with(relation, order, 0);
                self.keep(holds);
            }
            2 => _ = self.b.call(memmove, &[first, second, count]),
            3 => {
                let text = self.b.address(text);
                let tail = self.b.offset(text, count);
                self.b.call(strcpy, &[first, tail]);
            }
            4 => {
                // `_FORTIFY_SOURCE` asks for the room that is left, and gets all ones if that is not known.
                let room = if self.features.queries {
                    self.b.floating(Op::ObjectSize(SizeQuery::default()), self.world.index_mode, &[first])
                } else {
                    self.index(-1)
                };
                self.b.call(checked_memmove, &[first, second, count, room]);
            }
            _ => {
                let byte = self.value(Mode::I32);
                self.b.call(memset, &[first, byte, count]);
            }
        }
    }
}
