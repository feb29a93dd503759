//! How many bytes lie between an address and the end of its object.
//!
//! The address is followed back through displacements, `Phi`s and `Mux`es to the objects that it may point into: slots,
//! globals and allocations. Each gives a number of bytes, and the answer is the greatest or the least of those.
//!
//! ```text
//! %small = Slot [8 x i8]
//! %large = Slot [32 x i8]
//! %p = Offset (Mux %c, %small, %large), 2        at most 30 bytes, and at least 6
//! ```
//!
//! After a displacement that is not constant, the whole object is still an upper bound. A query that may be answered
//! at run time gets an expression instead, if its address is only displaced from one object.

use firth_analysis::library_callee;
use firth_irgraph::{
    Declarations, Graph, Mode, Node, Op, Output, Relation, Sign, SizeQuery, Symbol, Type, ops,
};
use smallvec::{SmallVec, smallvec};

use crate::toolkit::attributes::{ALLOCATION_SIZE, attributes_of};

/// The size of an object: a constant, multiplied by some values.
struct Size {
    unit: u64,
    factors: SmallVec<[Node; 2]>,
}

impl Size {
    /// The size of the object that begins at an address, if the node shows that one does.
    fn of_object(declarations: &Declarations, graph: &Graph, address: Node) -> Option<Self> {
        let source = graph.skip_proj(address);
        match *graph.op(source) {
            Op::Slot(storage) => Self::of_type(declarations, storage.ty),
            Op::SymConst(Symbol::Address(entity)) => {
                let data = declarations.entity(entity);
                // A declaration may understate the size, as `extern char table[];` does.
                let is_definitive = data.as_global()?.initialiser.is_some() && !data.is_replaceable();
                if is_definitive { Self::of_type(declarations, data.ty) } else { None }
            }
            Op::Start => {
                let &Op::Proj(Output::Value(index)) = graph.op(address) else { return None };
                let (ty, _) = declarations.signature(graph.function()).parameters[index as usize].by_value?;
                Self::of_type(declarations, ty)
            }
            Op::Alloc(storage) => {
                let ops::Alloc { count, .. } = graph.view(source)?;
                Some(Self { factors: smallvec![count], ..Self::of_type(declarations, storage.ty)? })
            }
            Op::Call(_) if *graph.op(address) == Op::Proj(Output::Value(0)) => {
                Self::of_allocation(declarations, graph, source)
                    .or_else(|| Self::as_declared(declarations, graph, source))
            }
            _ => None,
        }
    }

    fn of_type(declarations: &Declarations, ty: Type) -> Option<Self> {
        Some(Self { unit: declarations.types().layout(ty)?.size, factors: SmallVec::new() })
    }

    fn of_allocation(declarations: &Declarations, graph: &Graph, call: Node) -> Option<Self> {
        let callee = library_callee(declarations, graph, call)?;
        let factors: SmallVec<[Node; 2]> =
            match (declarations.name(callee).as_bytes(), graph.call_arguments(call)) {
                // These are `operator new` and `operator new[]`, for a `size_t` of 32 bits and of 64.
                (b"malloc" | b"_Znwj" | b"_Znaj" | b"_Znwm" | b"_Znam", &[size]) => smallvec![size],
                (b"realloc" | b"aligned_alloc" | b"memalign", &[_, size]) => smallvec![size],
                (b"calloc", &[count, size]) | (b"reallocarray", &[_, count, size]) => smallvec![count, size],
                _ => return None,
            };
        let size_t = declarations.data_layout().index_mode();
        factors.iter().all(|&factor| graph.mode(factor) == size_t).then_some(Self { unit: 1, factors })
    }

    /// The size by the callee's attribute `allocsize`, which lists the positions of the arguments to multiply.
    fn as_declared(declarations: &Declarations, graph: &Graph, call: Node) -> Option<Self> {
        let callee = declarations.entity(graph.direct_callee(call)?).as_function()?;
        let positions = str::from_utf8(callee.target_attribute(ALLOCATION_SIZE)?.as_bytes()).ok()?;
        let size_bits = declarations.data_layout().pointer_bits;
        let mut factors = SmallVec::new();
        for position in positions.split(',') {
            let &factor = graph.call_arguments(call).get(position.parse::<usize>().ok()?)?;
            if !matches!(graph.mode(factor), Mode::Int(bits) if bits <= size_bits) {
                return None;
            }
            factors.push(factor);
        }
        Some(Self { unit: 1, factors })
    }

    fn as_constant(&self, graph: &Graph) -> Option<u64> {
        let mut product = self.unit;
        for &factor in &self.factors {
            product = product.checked_mul(graph.as_const(factor)?.to_u64()?)?;
        }
        Some(product)
    }

    /// The product may wrap only where the allocation has failed, and so is never accessed.
    fn build(&self, graph: &mut Graph, mode: Mode) -> Node {
        let mut product = graph.int(mode, self.unit as i64);
        for &factor in &self.factors {
            let factor = graph.resize(factor, mode, Sign::Unsigned);
            product = graph.mul(product, factor);
        }
        product
    }
}

/// The fewest and the most bytes that may follow an address.
#[derive(Clone, Copy)]
struct Bounds {
    least: u64,
    most: u64,
}

/// An address on the way back from the one that is asked about.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Step {
    address: Node,
    /// How far beyond it the address in question lies, if that is a constant.
    offset: Option<i64>,
}

impl Bounds {
    fn of(
        declarations: &Declarations,
        graph: &Graph,
        address: Node,
        query: SizeQuery,
        max_steps: usize,
    ) -> Option<Self> {
        let mut bounds = Self { least: u64::MAX, most: 0 };
        let mut pending: SmallVec<[Step; 8]> = smallvec![Step { address, offset: Some(0) }];
        let mut seen = SmallVec::<[Step; 16]>::new();
        while let Some(mut step) = pending.pop() {
            // A `Phi` that is met at two offsets is likely to be stepping through a loop.
            let is_phi = *graph.op(step.address) == Op::Phi;
            if is_phi && seen.iter().any(|known| known.address == step.address && known.offset != step.offset)
            {
                step.offset = None;
            }
            if seen.contains(&step) {
                continue;
            }
            if seen.len() == max_steps {
                return None;
            }
            seen.push(step);
            match (graph.op(step.address), graph.inputs(step.address)) {
                (Op::Offset, &[base, distance]) => {
                    let offset = step.offset.zip(graph.as_i64(distance)).and_then(|(a, b)| a.checked_add(b));
                    pending.push(Step { address: base, offset });
                }
                (Op::Sel(_) | Op::SelElement(_), &[base, ..]) => {
                    pending.push(Step { address: base, offset: None })
                }
                (Op::Phi, choices) | (Op::Mux, [_, choices @ ..]) => {
                    pending.extend(choices.iter().map(|&address| Step { address, ..step }));
                }
                _ => {
                    let found = Self::in_object(declarations, graph, step, query)?;
                    bounds = Self { least: bounds.least.min(found.least), most: bounds.most.max(found.most) };
                }
            }
        }
        // A `Phi` in unreachable code may lead to no object at all.
        (bounds.least <= bounds.most).then_some(bounds)
    }

    fn in_object(declarations: &Declarations, graph: &Graph, step: Step, query: SizeQuery) -> Option<Self> {
        if graph.as_const(step.address).is_some_and(|address| address.is_zero()) {
            // An offset from null is how some programs make an address from a number.
            let has_no_bytes = step.offset == Some(0)
                && !query.null_is_unknown
                && !attributes_of(declarations, graph).null_is_valid;
            return has_no_bytes.then_some(Self { least: 0, most: 0 });
        }
        let size = Size::of_object(declarations, graph, step.address)?.as_constant(graph)?;
        if size > declarations.data_layout().max_object_size() {
            return None;
        }
        let Some(offset) = step.offset else { return Some(Self { least: 0, most: size }) };
        // No byte can be accessed from outside the object, on either side.
        let remaining = u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset));
        Some(Self { least: remaining, most: remaining })
    }
}

/// An address as the start of one object and some displacements, whose values may be known only at run time.
struct Displaced {
    size: Size,
    distances: SmallVec<[Node; 4]>,
}

impl Displaced {
    fn of(declarations: &Declarations, graph: &Graph, mut address: Node, max_steps: usize) -> Option<Self> {
        let mut distances = SmallVec::new();
        while distances.len() < max_steps
            && let Some(ops::Offset { base, offset, .. }) = graph.view(address)
        {
            distances.push(offset);
            address = base;
        }
        Some(Self { size: Size::of_object(declarations, graph, address)?, distances })
    }

    /// The size less the offset, or zero outside the object. A negative offset is above the size when unsigned.
    fn build_remaining(&self, graph: &mut Graph, mode: Mode) -> Node {
        let size = self.size.build(graph, mode);
        let zero = graph.int(mode, 0);
        let mut offset = zero;
        for &distance in &self.distances {
            offset = graph.add(offset, distance);
        }
        if offset == zero {
            return size;
        }
        let is_outside = graph.compare(Relation::UGT, offset, size);
        let remaining = graph.sub(size, offset);
        graph.mux(is_outside, zero, remaining)
    }
}

/// The best answer that can be given now.
enum Answer {
    Exact(u64),
    AtRunTime(Displaced),
    Bound(u64),
    Unknown,
}

impl Answer {
    fn to(declarations: &Declarations, graph: &Graph, node: Node, max_steps: usize) -> Self {
        let ops::ObjectSize { query, address, .. } = graph.view(node).expect("the node is an ObjectSize");
        // An integer that is narrower than an address might not hold the size.
        if graph.mode(node).bits() < Some(declarations.data_layout().pointer_bits) {
            return Self::Unknown;
        }
        let bounds = Bounds::of(declarations, graph, address, query, max_steps);
        if let Some(Bounds { least, most }) = bounds
            && least == most
        {
            return Self::Exact(most);
        }
        if query.dynamic
            && let Some(displaced) = Displaced::of(declarations, graph, address, max_steps)
        {
            return Self::AtRunTime(displaced);
        }
        match bounds {
            Some(bounds) => Self::Bound(if query.minimum { bounds.least } else { bounds.most }),
            None => Self::Unknown,
        }
    }
}

/// Whether an `ObjectSize` has an answer that cannot get better.
pub(super) fn is_exactly_known(
    declarations: &Declarations,
    graph: &Graph,
    node: Node,
    max_steps: usize,
) -> bool {
    matches!(Answer::to(declarations, graph, node, max_steps), Answer::Exact(_) | Answer::AtRunTime(_))
}

/// The best answer to an `ObjectSize`, which at worst is the loosest bound.
pub(super) fn answer(declarations: &Declarations, graph: &mut Graph, node: Node, max_steps: usize) -> Node {
    let mode = graph.mode(node);
    graph.set_current_location(graph.location(node));
    match Answer::to(declarations, graph, node, max_steps) {
        Answer::Exact(bytes) | Answer::Bound(bytes) => graph.int(mode, bytes as i64),
        Answer::AtRunTime(displaced) => {
            let remaining = displaced.build_remaining(graph, declarations.data_layout().index_mode());
            graph.resize(remaining, mode, Sign::Unsigned)
        }
        Answer::Unknown => {
            let wants_minimum = matches!(graph.op(node), Op::ObjectSize(query) if query.minimum);
            graph.int(mode, if wants_minimum { 0 } else { -1 })
        }
    }
}
