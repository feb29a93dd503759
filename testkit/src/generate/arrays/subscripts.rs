//! The addresses of elements: affine in the indices of the loops around, and always within the array.

use firth_irgraph::{Node, Op, Sign, TypeKind};

use super::Kernel;
use super::ranges::Index;
use crate::generate::body::Body;

/// The most that is added to an index, as in `xs[i + 2]`. Such shifts make the distances of dependences.
pub(super) const MAX_SHIFT: i64 = 2;

/// How a kernel spells the address of `xs[i][j]`.
#[derive(Clone, Copy)]
pub(super) enum Addressing {
    /// A `SelElement` for each index.
    Rows,
    /// One `SelElement` of `i * pitch + j`.
    Elements,
    /// One `Offset` of `(i * pitch + j) * size`.
    Bytes,
}

/// Which indices of a nest choose the row and the column.
#[derive(Clone, Copy)]
enum Layout {
    RowMajor,
    ColumnMajor,
    InnerAlone,
    OuterAlone,
    Diagonal,
    /// The outermost index chooses the row, however many loops lie between.
    OutermostAndInner,
}

/// A part of a subscript, which counts so many elements at a time.
struct Term {
    value: Node,
    stride: i64,
}

impl Body<'_> {
    pub(super) fn addressing(&mut self) -> Addressing {
        self.choices.pick(&[Addressing::Rows, Addressing::Elements, Addressing::Bytes])
    }

    /// The address of an element of one of the kernel's arrays.
    pub(super) fn element_in(&mut self, kernel: &Kernel, array: Node, indices: &[Index]) -> Node {
        let terms = self.terms(kernel, indices);
        let (types, size) = (self.b.declarations().types(), kernel.element_size());
        let element = types.of_mode(kernel.access.mode);
        match kernel.addressing {
            Addressing::Rows => terms.into_iter().fold(array, |address, Term { value, stride }| {
                let row = types.intern(TypeKind::Array(element, stride as u64)).expect("it is small");
                self.b.sel_element(if stride == 1 { element } else { row }, address, value)
            }),
            Addressing::Elements => {
                let position = self.sum_of(terms, 1);
                self.b.sel_element(element, array, position)
            }
            Addressing::Bytes => {
                let offset = self.sum_of(terms, size);
                self.b.offset(array, offset)
            }
        }
    }

    fn sum_of(&mut self, terms: Vec<Term>, scale: i64) -> Node {
        let mut sum = None;
        for Term { value, stride } in terms {
            let factor = stride * scale;
            let product = if factor == 1 { value } else { self.with_constant(Op::Mul, value, factor) };
            sum = Some(sum.map_or(product, |sum| self.b.add(sum, product)));
        }
        sum.unwrap_or_else(|| self.index(0))
    }

    /// Each index that the subscript has, with its stride.
    fn strides(&mut self, indices: &[Index]) -> Vec<(Index, i64)> {
        let [.., outer, inner] = *indices else {
            return vec![(indices[0], self.choices.weighted(&[(10, 1), (2, 2), (1, 3)]))];
        };
        let pitch = indices.iter().map(|index| index.most).max().unwrap_or(0) + 1 + MAX_SHIFT;
        let layout = self.choices.weighted(&[
            (10, Layout::RowMajor),
            (3, Layout::ColumnMajor),
            (1, Layout::InnerAlone),
            (1, Layout::OuterAlone),
            (1, Layout::Diagonal),
            (2, Layout::OutermostAndInner),
        ]);
        match layout {
            Layout::RowMajor => vec![(outer, pitch), (inner, 1)],
            Layout::ColumnMajor => vec![(inner, pitch), (outer, 1)],
            Layout::InnerAlone => vec![(inner, 1)],
            Layout::OuterAlone => vec![(outer, 1)],
            Layout::Diagonal => vec![(outer, 1), (inner, 1)],
            Layout::OutermostAndInner => vec![(indices[0], pitch), (inner, 1)],
        }
    }

    /// A term that could lead beyond the array's end loses its stride and shift, or else is left out.
    fn terms(&mut self, kernel: &Kernel, indices: &[Index]) -> Vec<Term> {
        let (mut terms, mut room) = (Vec::new(), kernel.length - 1);
        for (index, wanted_stride) in self.strides(indices) {
            let wanted_shift = self.choices.weighted(&[(3, 0), (2, 1), (1, MAX_SHIFT)]);
            let is_reversed = self.choices.one_in(16);
            let reach = |(stride, shift): (i64, i64)| stride * (index.most + shift);
            let candidates = [(wanted_stride, wanted_shift), (1, 0)];
            let Some((stride, shift)) = candidates.into_iter().find(|&it| reach(it) <= room) else {
                continue;
            };
            room -= reach((stride, shift));

            let mut value = index.value;
            if is_reversed {
                let mode = self.b.mode(value);
                let last = self.b.int(mode, index.most);
                value = self.b.sub(last, value);
            }
            if shift > 0 {
                value = self.with_constant(Op::Add, value, shift);
            }
            terms.push(Term { value: self.b.resize(value, self.world.index_mode, Sign::Signed), stride });
        }
        terms
    }
}
