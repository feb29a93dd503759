//! What operations carry besides their inputs.

use std::sync::Arc;

use crate::{AliasTag, Align, DataLayout, Entity, Mode, Name, Scalar, Type};

/// Which result of a tuple a `Proj` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Output {
    /// The memory afterwards, on the regular and the exception edge alike.
    Memory,
    /// A data result, counted from 0. Those of `Start` are the function's parameters.
    Value(u32),
    /// The edge that a `Cond` takes when its condition holds.
    True,
    /// The edge that a `Cond` takes otherwise.
    False,
    /// An edge of a `Switch` or an `IJmp`.
    Target(u32),
    /// The edge taken when an operation completes. It comes with an [`Exception`](Self::Exception) edge.
    Regular,
    /// The edge taken when an operation throws.
    Exception,
    /// The address of what a `Call` threw. It has a value only after the exception edge.
    Thrown,
    /// Which clause matched what a `Call` threw, as an `i32`: see [`Symbol::CatchId`].
    Selector,
}

/// Whether an operation reads its integers as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_enums, reason = "an integer is read with a sign or without")]
pub enum Sign {
    /// Two's complement.
    Signed,
    /// Plain binary.
    Unsigned,
}

/// A value that is fixed when the program is laid out or linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Symbol {
    /// The address of a function, global or alias. That of a thread-local is the running thread's.
    Address(Entity),
    /// The address that makes this function's `IJmp` take this [`Output::Target`].
    Label(Entity, u32),
    /// A type's size in bytes.
    Size(Type),
    /// A type's alignment in bytes.
    Align(Type),
    /// A field's offset in bytes.
    Offset(Entity),
    /// The [`Output::Selector`] that this function sees when a [`Clause::Catch`] of this type matches.
    CatchId(Option<Entity>),
    /// The address that stands for a class. It is the first word of each object of exactly that class.
    Tag(Type),
}

impl Symbol {
    /// The mode of its value. A size, alignment or offset may also be asked for as any other integer.
    pub fn mode(self, data_layout: DataLayout) -> Mode {
        match self {
            Self::Address(_) | Self::Label(..) | Self::Tag(_) => Mode::Ptr,
            Self::CatchId(_) => Mode::I32,
            Self::Size(_) | Self::Align(_) | Self::Offset(_) => data_layout.index_mode(),
        }
    }
}

/// How likely an edge is to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Probability(u16);

impl Probability {
    /// The nearest representable probability to `fraction`, which is clamped to between 0 and 1.
    pub fn new(fraction: f64) -> Self {
        Self((fraction * f64::from(u16::MAX)).round() as u16)
    }

    /// The probability, between 0 and 1.
    pub fn fraction(self) -> f64 {
        f64::from(self.0) / f64::from(u16::MAX)
    }

    /// The probability that the edge is not taken.
    pub fn complement(self) -> Self {
        Self(u16::MAX - self.0)
    }
}

/// Where a `Switch` goes for each value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SwitchTable {
    /// Distinct values in any order, each with its [`Output::Target`]. Other values go to target 0.
    pub cases: Vec<(Scalar, u32)>,
    /// The relative frequency of each target, or nothing if they are not known.
    pub weights: Vec<u32>,
}

impl SwitchTable {
    /// A table without weights.
    pub fn new(cases: Vec<(Scalar, u32)>) -> Self {
        Self { cases, weights: Vec::new() }
    }

    /// The target that `value` selects.
    pub fn target(&self, value: &Scalar) -> u32 {
        self.cases.iter().find(|(case, _)| case == value).map_or(0, |&(_, target)| target)
    }
}

/// The ordering that an atomic operation imposes, as in C11.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_enums, reason = "C11 fixes the orderings")]
pub enum MemoryOrder {
    /// Indivisible, and no more.
    Relaxed,
    /// Later accesses stay after it.
    Acquire,
    /// Earlier accesses stay before it.
    Release,
    /// Both acquire and release.
    AcquireRelease,
    /// Acquire and release, in one order that all threads agree on.
    Sequential,
}

/// How an operation reads or writes one value in memory.
///
/// ```
/// use firth_irgraph::{Access, Align, Mode, Op};
///
/// let mut access = Access::new(Mode::I32, Align::new(4).unwrap());
/// assert!(!Op::Load(access).has_effect());
/// access.volatile = true;
/// assert!(Op::Load(access).has_effect());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The mode of the value. An integer takes the fewest whole bytes that hold it.
    pub mode: Mode,
    /// What the address is known to be a multiple of.
    pub align: Align,
    /// Whether the access is itself an observable event.
    pub volatile: bool,
    /// The ordering, if the access is atomic.
    pub order: Option<MemoryOrder>,
    /// The source-language type, for alias analysis.
    pub tag: Option<AliasTag>,
}

impl Access {
    /// A plain access.
    pub fn new(mode: Mode, align: Align) -> Self {
        Self { mode, align, volatile: false, order: None, tag: None }
    }

    /// Whether the access is neither volatile nor atomic, so that it may be moved, merged or dropped.
    pub fn is_plain(&self) -> bool {
        !self.volatile && self.order.is_none()
    }
}

/// How `CopyMemory` or `FillMemory` touches a range of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct BulkAccess {
    /// What every address involved is known to be a multiple of.
    pub align: Align,
    /// Whether the access is itself an observable event.
    pub volatile: bool,
    /// Whether source and destination may overlap in part. They may always be the same.
    pub may_overlap: bool,
    /// It must not become a call, as in the code of `memcpy` itself.
    pub inline: bool,
}

impl BulkAccess {
    /// A plain access to ranges that do not overlap.
    pub fn new(align: Align) -> Self {
        Self { align, volatile: false, may_overlap: false, inline: false }
    }
}

/// What an `ObjectSize` asks, as C's `__builtin_object_size` does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SizeQuery {
    /// It wants a lower bound, of which the loosest is 0. Otherwise it wants an upper one, at worst all ones.
    pub minimum: bool,
    /// Nothing is known of the object at null. Otherwise that has no bytes.
    pub null_is_unknown: bool,
    /// The answer may be computed at run time.
    pub dynamic: bool,
}

/// What `AtomicUpdate` stores, given the old value and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Update {
    /// The operand.
    Exchange,
    /// The sum.
    Add,
    /// The old value less the operand.
    Sub,
    /// The bitwise and.
    And,
    /// The complement of the bitwise and.
    Nand,
    /// The bitwise or.
    Or,
    /// The bitwise exclusive or.
    Xor,
    /// The smaller.
    Min(Sign),
    /// The larger.
    Max(Sign),
}

/// An atomic read, modify and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AtomicAccess {
    /// What is stored.
    pub update: Update,
    /// How memory is accessed.
    pub access: Access,
}

impl AtomicAccess {
    /// The update, with this access.
    pub fn new(update: Update, access: Access) -> Self {
        Self { update, access }
    }
}

/// Where allocated memory lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Region {
    /// On the stack, uninitialised, until the function returns or restores the stack.
    Stack,
    /// On the C heap, zeroed, until a `Free`.
    Heap,
}

/// Room for values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Storage {
    /// The type of each value.
    pub ty: Type,
    /// The alignment of the first.
    pub align: Align,
    /// Where it lives. A `Slot` is always on the stack.
    pub region: Region,
}

impl Storage {
    /// Room on the stack.
    pub fn stack(ty: Type, align: Align) -> Self {
        Self { ty, align, region: Region::Stack }
    }

    /// Room on the heap.
    pub fn heap(ty: Type, align: Align) -> Self {
        Self { ty, align, region: Region::Heap }
    }
}

/// One entry in the list of C++ exceptions for which a call takes its exception edge.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clause {
    /// Those of the type with this type information, or all of them.
    Catch(Option<Entity>),
    /// Those of none of these types.
    Filter(Vec<Entity>),
    /// All the others, to clean up and then `Resume`.
    Cleanup,
}

bitflags::bitflags! {
    /// What the source demands of one call. Unlike a fact about a call, a rule must never be dropped.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CallRules: u8 {
        /// The callee need not behave as the function of the C library with its name does.
        const NO_BUILTIN = 1;
        /// The call must reuse the caller's frame. The caller returns its result at once.
        const MUST_TAIL = 1 << 1;
        /// The call must not reuse the caller's frame.
        const NO_TAIL = 1 << 2;
        /// The call must not be merged with another.
        const NO_MERGE = 1 << 3;
        /// The call must not be inlined, whatever the callee says.
        const NO_INLINE = 1 << 4;
        /// The call is inlined wherever that is possible, whatever the callee says.
        const ALWAYS_INLINE = 1 << 5;
    }
}

/// What is known about a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CallSite {
    /// A function type with a parameter for every argument, the variadic ones included.
    pub signature: Type,
    /// The callee reads none of the caller's stack, so the call may reuse its frame.
    pub tail: bool,
    /// The callee never throws.
    pub no_unwind: bool,
    /// The callee may return more than once, as `setjmp` does.
    pub returns_twice: bool,
    /// What the source demands of this call.
    pub rules: CallRules,
    /// What the exception edge catches, in the terms of the function's personality routine. Without
    /// clauses it catches exactly what `Raise` throws.
    pub clauses: Option<Arc<Vec<Clause>>>,
    /// Every function that may be called, if they are known.
    pub callees: Option<Arc<Vec<Entity>>>,
}

impl CallSite {
    /// A call about which only the signature is known.
    pub fn new(signature: Type) -> Self {
        Self {
            signature,
            tail: false,
            no_unwind: false,
            returns_twice: false,
            rules: CallRules::empty(),
            clauses: None,
            callees: None,
        }
    }
}

/// A piece of inline assembly, in LLVM's notation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InlineAssembly {
    /// The text, in which `$0` stands for the first operand.
    pub template: Name,
    /// The outputs, inputs and clobbers, separated by commas.
    pub constraints: Name,
    /// The mode of each direct output.
    pub results: Vec<Mode>,
    /// The type that each indirect operand points to, in order, where the front end says.
    pub pointees: Vec<Type>,
    /// The text is in Intel's syntax for x86, not in AT&T's.
    pub intel_syntax: bool,
    /// The stack must be aligned as for a call.
    pub align_stack: bool,
}

impl InlineAssembly {
    /// The assembly with these parts.
    pub fn new(template: Name, constraints: Name, results: Vec<Mode>) -> Self {
        Self { template, constraints, results, pointees: Vec::new(), intel_syntax: false, align_stack: false }
    }

    /// The lines of a template, without those that are empty or begin a comment with `#` or `@`. Libraries use assembly
    /// with no code to mark a place in the listing.
    ///
    /// ```
    /// use firth_irgraph::InlineAssembly;
    ///
    /// assert!(InlineAssembly::lines_of_code(b"# begin; here\n\tnop\n").eq([b"nop"]));
    /// ```
    pub fn lines_of_code(template: &[u8]) -> impl Iterator<Item = &[u8]> {
        let lines = template.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        lines.filter(|line| !matches!(line.first(), None | Some(b'#' | b'@')))
    }

    /// Whether a template has any [line of code](Self::lines_of_code).
    pub fn has_code(template: &[u8]) -> bool {
        Self::lines_of_code(template).next().is_some()
    }
}

macro_rules! math_functions {
    ($($variant:ident $name:literal $arity:literal)*) => {
        /// A function of C's maths library, without its effect on `errno`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum MathFunction {
            $(#[doc = concat!("C's `", $name, "`.")] $variant,)*
        }

        impl MathFunction {
            /// Every function. Later releases may add more.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name of the C function on doubles.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The number of operands.
            pub fn arity(self) -> usize {
                match self {
                    $(Self::$variant => $arity,)*
                }
            }
        }
    };
}

math_functions! {
    Sqrt "sqrt" 1  Floor "floor" 1  Ceil "ceil" 1  Trunc "trunc" 1  Round "round" 1  Rint "rint" 1
    Sin "sin" 1  Cos "cos" 1  Tan "tan" 1  Asin "asin" 1  Acos "acos" 1  Atan "atan" 1
    Sinh "sinh" 1  Cosh "cosh" 1  Tanh "tanh" 1
    Exp "exp" 1  Exp2 "exp2" 1  Exp10 "exp10" 1  Log "log" 1  Log2 "log2" 1  Log10 "log10" 1
    Atan2 "atan2" 2  Pow "pow" 2  Fmod "fmod" 2  Fmin "fmin" 2  Fmax "fmax" 2  Fma "fma" 3
}
