//! The checks that follow from an operation's declaration: its block, its mode and its inputs' modes.

use firth_irgraph::{Declarations, Expect, Mode, Node, Op};

use super::{Check, Verifier};

/// Whether there can be values of the mode.
#[inline]
pub(super) fn is_valid(declarations: &Declarations, mode: Mode) -> bool {
    match mode {
        Mode::Int(bits) => (1..=Mode::MAX_BITS).contains(&bits),
        Mode::Vector(vector) => vector.lanes() > 0,
        Mode::Aggregate(ty) => declarations.types().mode(ty) == Some(mode),
        _ => true,
    }
}

/// Checks that values of the mode are small enough to be lowered.
#[inline]
pub(super) fn check_size(declarations: &Declarations, mode: Mode) -> Check {
    declarations.types().check_value_size(mode).map_err(|error| error.to_string())
}

impl Verifier<'_> {
    pub(super) fn check_shape(self, node: Node) -> Check {
        let graph = self.graph;
        let (shape, mode, inputs) = (graph.opcode(node).shape(), graph.mode(node), graph.inputs(node));
        self.check_membership(node)?;
        ensure!(is_valid(self.declarations, mode), "there are no values of its mode, {mode}");
        check_size(self.declarations, mode)?;
        ensure!(
            self.meets(mode, shape.mode, mode),
            "it must yield {}, not {mode}",
            self.wanted(shape.mode, mode)
        );
        let (fixed, count) = (shape.inputs.len(), inputs.len());
        let at_least = if shape.rest.is_some() { "at least " } else { "" };
        ensure!(
            count == fixed || (count > fixed && shape.rest.is_some()),
            "its number of inputs must be {at_least}{fixed}, not {count}"
        );
        let declared_inputs = shape.inputs.iter().chain(shape.rest.iter().cycle());
        let mut previous = mode;
        for (position, (&input, declared)) in inputs.iter().zip(declared_inputs).enumerate() {
            let actual = graph.mode(input);
            let same = if declared.expect == Expect::Previous { previous } else { mode };
            ensure!(
                self.meets(actual, declared.expect, same),
                "input {position} `{}` ({}) must be {}, not {actual}",
                declared.name,
                self.name(input),
                self.wanted(declared.expect, same)
            );
            previous = actual;
        }
        let files = self.declarations.source_files().len();
        ensure!(
            graph.location(node).is_none_or(|location| location.file().index() < files),
            "its location names no source file of the program"
        );
        Ok(())
    }

    fn check_membership(self, node: Node) -> Check {
        let graph = self.graph;
        let is_block = |node| matches!(graph.op(node), Op::Block);
        match graph.block(node) {
            Some(block) => {
                ensure!(!is_block(node), "a block cannot be in a block");
                ensure!(is_block(block), "it is in {}, which is not a block", self.name(block));
            }
            None => {
                ensure!(
                    is_block(node) || graph.opcode(node).is_floating(),
                    "a pinned node must be in a block"
                );
            }
        }
        Ok(())
    }

    /// Whether the mode meets the requirement. `same` is the mode that `Own` or `Previous` refers to.
    #[inline]
    fn meets(self, mode: Mode, expect: Expect, same: Mode) -> bool {
        match expect {
            Expect::Int => mode.lane().is_int(),
            Expect::Float => mode.lane().is_float(),
            Expect::Scalar => mode.lane().is_scalar(),
            Expect::Bool => mode.lane() == Mode::I1,
            Expect::Data => mode.is_data(),
            Expect::Compound => matches!(mode, Mode::Vector(_) | Mode::Aggregate(_)),
            _ => self.only_mode(expect, same).is_none_or(|only| mode == only),
        }
    }

    /// The mode that meets the requirement, if just one does.
    #[inline]
    fn only_mode(self, expect: Expect, same: Mode) -> Option<Mode> {
        Some(match expect {
            Expect::Ptr => Mode::Ptr,
            Expect::Index => self.declarations.data_layout().index_mode(),
            Expect::Memory => Mode::Memory,
            Expect::Control => Mode::Control,
            Expect::Tuple => Mode::Tuple,
            Expect::Block => Mode::Block,
            Expect::Own | Expect::Previous => same,
            _ => return None,
        })
    }

    /// The requirement in words.
    fn wanted(self, expect: Expect, same: Mode) -> String {
        let kind = match expect {
            Expect::Int => "an integer",
            Expect::Float => "a float",
            Expect::Scalar => "an integer, float or address",
            Expect::Bool => "i1",
            Expect::Compound => "a vector or an aggregate",
            _ => "data",
        };
        self.only_mode(expect, same).map_or_else(|| kind.to_owned(), |mode| mode.to_string())
    }
}
