//! Loops over arrays, as numerical code has them: long, adjacent, nested and strided.
//!
//! A *kernel* is one loop, a few in a row, or a nest, over two arrays that may be the same or overlap. Its loops know
//! bounds on their indices (`ranges`), and a subscript takes only as many terms as keep it within its array
//! (`subscripts`). Nothing avoids dependences, so some kernels may be fused or interchanged, and some only seem so.
//!
//! ```text
//! for (i = 0; i < n; i++) xs[i] = ys[i] * 3;         for (i = 0; i < 5; i++)
//! for (i = 0; i < n; i++) sum += xs[i + 1];              for (j = 0; j < n; j++) xs[i + 1][j] = xs[i][j + 1];
//! ```

mod plain;
mod ranges;
mod subscripts;
mod visits;

use firth_irgraph::{
    Access, Align, BulkAccess, Entity, Mode, Node, Op, Program, Sign, Storage, TypeKind, Variable,
};

use self::ranges::{Count, Index, Range};
use self::subscripts::Addressing;
use super::body::Body;
use super::objects::OBJECT_ALIGN;
use super::recipe::{Kind, when};
use super::scalars::width;
use crate::random::SplitMix;

/// The bytes of a global array that a kernel may touch. They hold all that a counter of 8 bits can index.
const ARRAY_BYTES: i64 = 512;
/// The bytes after those, so that an array may begin a little way into its global.
const SLACK_BYTES: i64 = 16;
const LOCAL_ARRAY_BYTES: i64 = 64;
/// These keep a nest to a few hundred iterations.
const MAX_SIDE_OF_SQUARE: i64 = 12;
const MAX_SIDE_OF_CUBE: i64 = 7;
/// The greatest count that the function with a kernel may be given.
const MAX_COUNT_ARGUMENT: i64 = 15;
/// A bound on the statements that a call of that function executes.
pub(super) const KERNEL_COST: usize = 200;

pub(super) fn declare(program: &mut Program) -> [Entity; 2] {
    let mut random = SplitMix(0);
    ["xs", "ys"].map(|name| {
        let words = (0..(ARRAY_BYTES + SLACK_BYTES) / 8).map(|_| random.next());
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        let initialiser = program.const_string(&bytes);
        let array = program.add_global(name, initialiser);
        program.entity_mut(array).align = Some(OBJECT_ALIGN);
        array
    })
}

/// What is the same in all the loops of a kernel.
struct Kernel {
    /// How every element is accessed.
    access: Access,
    arrays: [Node; 2],
    /// How many elements each array has.
    length: i64,
    addressing: Addressing,
    invariant: Node,
    condition: Node,
    /// An object outside the arrays, in which sums are kept, and how it is accessed.
    cell: (Node, Access),
    /// The count that the function was given, if it was given one.
    given_count: Option<Node>,
}

impl Kernel {
    fn element_size(&self) -> i64 {
        i64::from(width(self.access.mode) / 8)
    }
}

/// How the loops of a kernel stand to each other.
#[derive(Clone, Copy)]
enum Shape {
    Single,
    Adjacent,
    Nest,
    Cursors,
    Plain,
}

/// How the second array relates to the first.
#[derive(Clone, Copy)]
enum Second {
    Distinct,
    Same,
    Overlapping,
    SometimesTheSame,
    OverlappingThroughMemory,
}

impl Body<'_> {
    pub(super) fn array_statement(&mut self) {
        if self.choices.one_in(6) {
            return self.with_local_array();
        }
        let arrays = self.global_arrays(false);
        self.kernel(arrays, ARRAY_BYTES, None);
    }

    /// The arguments for the function whose body is a kernel: two arrays, a count, and any `i32`.
    pub(super) fn kernel_arguments(&mut self, must_be_distinct: bool) -> [Node; 4] {
        let [first, second] = self.global_arrays(must_be_distinct);
        let count = self.count_up_to(MAX_COUNT_ARGUMENT).value;
        [first, second, count, self.right_operand(Mode::I32)]
    }

    pub(super) fn kernel_over_parameters(&mut self) {
        let arrays = [self.b.parameter(0), self.b.parameter(1)];
        self.kernel(arrays, ARRAY_BYTES, Some(self.b.parameter(2)));
    }

    fn global_arrays(&mut self, must_be_distinct: bool) -> [Node; 2] {
        let [mut first, mut other] = self.world.arrays.map(|array| self.b.address(array));
        if self.choices.one_in(3) {
            std::mem::swap(&mut first, &mut other);
        }
        let may_overlap = when(!must_be_distinct, 1);
        let relation = self.choices.weighted(&[
            (5, Second::Distinct),
            (may_overlap, Second::Same),
            (may_overlap, Second::Overlapping),
            (may_overlap, Second::SometimesTheSame),
            (may_overlap, Second::OverlappingThroughMemory),
        ]);
        let distance = self.choices.pick(&[8, SLACK_BYTES]);
        let second = match relation {
            Second::Distinct => other,
            Second::Same => first,
            Second::Overlapping => self.at_offset(first, distance),
            Second::SometimesTheSame => {
                let condition = self.condition();
                self.b.mux(condition, first, other)
            }
            Second::OverlappingThroughMemory => {
                let further = self.at_offset(first, distance);
                self.through_slot(further)
            }
        };
        [first, second]
    }

    /// A kernel over a small array in the frame, which unrolling and scalar replacement may dissolve.
    fn with_local_array(&mut self) {
        let types = self.b.declarations().types();
        let ty = types.intern(TypeKind::Array(types.int(8), LOCAL_ARRAY_BYTES as u64)).expect("it is small");
        let local = self.b.slot(Storage::stack(ty, OBJECT_ALIGN));
        let [source, destination] = self.world.arrays.map(|array| self.b.address(array));
        let (size, access) = (self.index(LOCAL_ARRAY_BYTES), BulkAccess::new(OBJECT_ALIGN));
        if self.choices.one_in(2) {
            self.b.effect(Op::CopyMemory(access), &[local, source, size]);
        } else {
            let byte = self.constant(Mode::I8);
            self.b.effect(Op::FillMemory(access), &[local, byte, size]);
        }
        self.kernel([local, source], LOCAL_ARRAY_BYTES, None);
        if self.choices.one_in(2) {
            self.b.effect(Op::CopyMemory(access), &[destination, local, size]);
        } else {
            let first = self.b.load_value(Mode::I64, local);
            self.keep(first);
        }
    }

    fn kernel(&mut self, arrays: [Node; 2], bytes: i64, given_count: Option<Node>) {
        let kernel = self.describe_kernel(arrays, bytes, given_count);
        let shape = self.choices.weighted(&[
            (2, Shape::Single),
            (6, Shape::Adjacent),
            (5, Shape::Nest),
            (1, Shape::Cursors),
            (2, Shape::Plain),
        ]);
        let totals = match shape {
            Shape::Single => self.adjacent_loops(&kernel, 1),
            Shape::Adjacent => {
                let count = self.choices.pick(&[2, 2, 2, 3]);
                self.adjacent_loops(&kernel, count)
            }
            Shape::Nest => vec![self.nest(&kernel)],
            Shape::Cursors => vec![self.cursor_loop(&kernel)],
            Shape::Plain => vec![self.plain_loop(&kernel)],
        };
        for total in totals.into_iter().filter(|&total| total != kernel.invariant) {
            self.keep(total);
        }
    }

    fn describe_kernel(&mut self, arrays: [Node; 2], bytes: i64, given_count: Option<Node>) -> Kernel {
        let floats = when(self.features.floats, 1);
        let mode = self.choices.weighted(&[
            (6, Mode::I32),
            (3, Mode::I8),
            (2, Mode::I16),
            (1, Mode::I64),
            (floats, Mode::F32),
            (floats, Mode::F64),
        ]);
        let size = width(mode) / 8;
        let mut access = Access::new(mode, Align::new(size.into()).expect("it is a power of two"));
        let invariant = self.simply(|this| this.right_operand(mode));
        let invariant = self.without_nan(invariant);
        let (condition, cell) = (self.simply(Self::condition), self.simply(Self::object));
        let mut cell_access = access;
        if self.choices.one_in(4) && self.features.alias_tags {
            // No store to an array has another tag. The cell may have had any, so a store gives it its own.
            let [apple, pear] = self.world.tags.scalars();
            access.tag = Some(apple);
            cell_access.tag = Some(pear);
            self.b.store(cell_access, cell, invariant);
        }
        Kernel {
            access,
            arrays,
            length: bytes / i64::from(size),
            addressing: self.addressing(),
            invariant,
            condition,
            cell: (cell, cell_access),
            given_count,
        }
    }

    /// Loops with nothing between them, most often over one range. Gives what each has summed up.
    fn adjacent_loops(&mut self, kernel: &Kernel, count: usize) -> Vec<Node> {
        let range = self.part(Kind::Compound, |this| this.range(kernel, kernel.length));
        let other = self.part(Kind::Compound, |this| this.range(kernel, kernel.length));
        let mut totals: Vec<Node> = Vec::new();
        for _ in 0..count {
            let range = if self.choices.one_in(8) { &other } else { &range };
            let continues_sum = self.choices.one_in(8);
            let first = totals.last().copied().filter(|_| continues_sum).unwrap_or(kernel.invariant);
            let total = self.new_variable(first);
            self.for_each(range, |this, index, exit| this.visits(kernel, &[index], total, exit));
            totals.push(self.b.get_value(total));
        }
        totals
    }

    /// Two or three loops, each within the one before. Gives what they have summed up.
    fn nest(&mut self, kernel: &Kernel) -> Node {
        let depth = self.choices.weighted(&[(5, 2), (1, 3)]);
        let side = kernel.length.isqrt().min(if depth == 2 { MAX_SIDE_OF_SQUARE } else { MAX_SIDE_OF_CUBE });
        let ranges: Vec<Range> =
            (0..depth).map(|_| self.part(Kind::Compound, |this| this.range(kernel, side))).collect();
        let total = self.new_variable(kernel.invariant);
        self.nest_level(kernel, &ranges, Vec::new(), total);
        self.b.get_value(total)
    }

    /// Recurses once for each of the at most three loops.
    fn nest_level(&mut self, kernel: &Kernel, ranges: &[Range], mut indices: Vec<Index>, total: Variable) {
        let (range, inner_ranges) = ranges.split_first().expect("a nest has a loop");
        let is_triangular = self.choices.one_in(8);
        let triangle = indices.last().filter(|_| is_triangular).map(|&outer| {
            let value = self.b.resize(outer.value, Mode::I32, Sign::Unsigned);
            self.upward_range(Count { value, most: outer.most })
        });
        self.for_each(triangle.as_ref().unwrap_or(range), |this, index, exit| {
            indices.push(index);
            if inner_ranges.is_empty() {
                return this.visits(kernel, &indices, total, exit);
            }
            this.nest_level(kernel, inner_ranges, indices.clone(), total);
            if this.choices.one_in(6) {
                this.visits(kernel, &indices, total, exit);
            }
        });
    }
}
