//! Operations, generated from the table in `table.rs`.

pub(crate) mod attributes;
pub(crate) mod custom;
pub(crate) mod relation;
pub(crate) mod shape;
pub(crate) mod table;

use std::fmt;
use std::sync::Arc;

use self::attributes::*;
use self::shape::{COMMUTATIVE, DISTINCT, EFFECT, FLOATING, PINNED, TERMINATOR};
use crate::{CustomOp, Entity, Expect, Graph, Input, Law, Node, Outputs, Relation, Scalar, Shape, Type};

/// A node's attribute and inputs by name. See [`Graph::view`] and the structs in [`ops`].
pub trait OpView: Sized {
    /// A copy of the node's parts, if it is of this operation.
    fn of(graph: &Graph, node: Node) -> Option<Self>;
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! define_ops {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident $(($attribute:ident: $attribute_type:ty))?
        { $($input:ident: $expect:ident),* $(; $rest:ident: $rest_expect:ident)? }
        -> $mode:ident $([$($output:ident),*])?, $($flag:ident)|+;
    )*) => {
        /// An operation with its attribute. The struct of the same name in [`ops`] lists its inputs in order.
        ///
        /// Later releases add operations. For one that it does not know, a pass can ask [`Op::has_effect`] and the
        /// predicates of [`Opcode`].
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[doc = $doc])+ $name $(($attribute_type))?,)*
        }

        /// An operation without its attribute.
        ///
        /// Later releases add operations, at any place: do not store an opcode as a number, or rely on their order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Opcode {
            $($(#[doc = $doc])+ $name,)*
        }

        impl Op {
            /// The operation without its attribute.
            #[inline]
            pub fn opcode(&self) -> Opcode {
                match self {
                    $(Self::$name { .. } => Opcode::$name,)*
                }
            }
        }

        impl Opcode {
            /// Every built-in opcode.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The operation's declaration.
            ///
            /// ```
            /// let shape = firth_irgraph::Opcode::Shl.shape();
            /// assert!(shape.inputs.iter().map(|input| input.name).eq(["value", "amount"]));
            /// ```
            pub fn shape(self) -> &'static Shape {
                static SHAPES: &[Shape] = &[$(Shape {
                    name: stringify!($name),
                    doc: concat!($($doc),+).trim_ascii(),
                    inputs: &[$(Input { name: stringify!($input), expect: Expect::$expect }),*],
                    rest: optional!($(Input { name: stringify!($rest), expect: Expect::$rest_expect })?),
                    mode: Expect::$mode,
                    outputs: &[$($(Outputs::$output),*)?],
                }),*];
                &SHAPES[self as usize]
            }

            #[inline]
            fn has(self, flag: u8) -> bool {
                const FLAGS: &[u8] = &[$($($flag)|+),*];
                FLAGS[self as usize] & flag != 0
            }
        }

        /// An [`OpView`] for each operation. The input fields are in the order of the inputs.
        pub mod ops {
            use super::*;

            $(
                $(#[doc = $doc])+
                #[derive(Clone, Debug)]
                #[non_exhaustive]
                pub struct $name {
                    $(#[doc = "The attribute."] pub $attribute: $attribute_type,)?
                    $(#[doc = concat!("An input: [`Expect::", stringify!($expect), "`].")] pub $input: Node,)*
                    $(#[doc = "The remaining inputs."] pub $rest: Vec<Node>,)?
                }

                impl OpView for $name {
                    #[inline]
                    fn of(graph: &Graph, node: Node) -> Option<Self> {
                        let Op::$name $(($attribute))? = graph.op(node) else { return None };
                        let (&[$($input,)*], _rest) = graph.inputs(node).split_first_chunk()?;
                        Some(Self {
                            $($attribute: Clone::clone($attribute),)?
                            $($input,)*
                            $($rest: _rest.to_vec(),)?
                        })
                    }
                }
            )*
        }
    };
}

table::for_each_op!(define_ops);

impl Opcode {
    /// Whether the operation is pure and total, so that it has no block until code motion gives it one.
    #[inline]
    pub fn is_floating(self) -> bool {
        self.has(FLOATING)
    }

    /// Whether its two inputs may be exchanged. For a user's operation, ask [`Op::is_commutative`].
    #[inline]
    pub fn is_commutative(self) -> bool {
        self.has(COMMUTATIVE)
    }

    /// Whether it always ends its block. Others do when they have an exception edge.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.has(TERMINATOR)
    }

    /// Whether it leaves the function, so that it enters the end block.
    #[inline]
    pub fn leaves_function(self) -> bool {
        matches!(self, Self::Return | Self::Unreachable | Self::Resume | Self::Raise)
    }

    /// Whether two such nodes differ even when their attributes and inputs are the same.
    #[inline]
    pub fn is_distinct(self) -> bool {
        self.has(DISTINCT)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.shape().name)
    }
}

impl Op {
    /// Whether it may change memory or be observed, so that it stays even if none of its results is used.
    #[inline]
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load(access) => !access.is_plain(),
            _ => self.opcode().has(EFFECT),
        }
    }

    /// Whether its two inputs may be exchanged.
    #[inline]
    pub fn is_commutative(&self) -> bool {
        match self {
            Self::Custom(operation) => operation.obeys(Law::Commutative),
            _ => self.opcode().is_commutative(),
        }
    }

    /// Drops what the attribute says about the input at `position`, which is about to change.
    pub(crate) fn forget_input(&mut self, position: usize) {
        if let (Self::Call(site), 1) = (self, position) {
            site.callees = None;
        }
    }
}
