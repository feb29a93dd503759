//! Which branches may be out of reach.
//!
//! Every item is given the most bytes that it could ever take, with its literals, relaxed. A branch that is
//! in reach by that measure is in reach whatever becomes of the others, so nothing iterates. The price is
//! that a few more are relaxed than need be, in functions of many megabytes.

use firth_irgraph::InlineAssembly;

use crate::arm32::emit::{FunctionCode, Item};
use crate::arm32::inst::{Kind, Label};

/// The most that a literal adds to the code: a double, in a pool of its own with a branch around it.
const LITERAL: u64 = 12;
/// The most instructions, in bytes, that anything but a jump table expands to.
const SEQUENCE: u64 = 24;

pub(super) struct Reach {
    limit: u64,
    /// Each label's offset by the generous measure.
    labels: Vec<u64>,
    size: u64,
}

impl Reach {
    pub(super) fn new(code: &FunctionCode, limit: u64) -> Self {
        let (mut labels, mut size) = (Vec::new(), 0);
        for item in &code.items {
            if let Item::Label(Label(label)) = *item {
                labels.resize(labels.len().max(label as usize + 1), u64::MAX);
                labels[label as usize] = size;
            }
            size += most_bytes(code, item);
        }
        Self { limit, labels, size }
    }

    /// The first label that the function does not use.
    pub(super) fn unused_label(&self) -> Label {
        Label(self.labels.len() as u32)
    }

    /// Whether the label may be too far from the item that takes these offsets by the generous measure.
    pub(super) fn is_far(&self, (start, end): (u64, u64), target: Label) -> bool {
        let offset = self.labels.get(target.0 as usize).filter(|&&offset| offset != u64::MAX);
        let offset = offset.unwrap_or_else(|| panic!("{target} is not defined"));
        offset.abs_diff(start).max(offset.abs_diff(end)) > self.limit
    }

    /// Whether a call may be unable to reach the linker's veneers, which lie outside the function.
    pub(super) fn calls_are_far(&self) -> bool {
        self.size > self.limit / 2
    }
}

/// The most bytes that an item and its literals can take.
#[inline]
pub(super) fn most_bytes(code: &FunctionCode, item: &Item) -> u64 {
    match item {
        Item::Inst(inst) => match inst.kind {
            Kind::Literal { .. } | Kind::FloatLiteral { .. } => 4 + LITERAL,
            Kind::Branch { .. }
            | Kind::Call { .. }
            | Kind::TailCall { .. }
            | Kind::SymbolAddress { .. }
            | Kind::LoadSymbol { .. }
            | Kind::LabelAddress { .. } => SEQUENCE + LITERAL,
            Kind::JumpTable { table, .. } => {
                (code.jump_tables[table as usize].targets.len() as u64 + 2) * (4 + SEQUENCE + LITERAL)
            }
            _ => 4,
        },
        Item::Assembly(text) => assembly_bytes(text.as_bytes()),
        _ => 0,
    }
}

/// A guess from above at the size of inline assembly: two instructions for each statement, or what `.space`
/// says.
pub(super) fn assembly_bytes(text: &[u8]) -> u64 {
    let statement_bytes = |statement: &str| {
        let mut words = statement.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        let size = match words.next()? {
            ".space" | ".skip" | ".zero" => words.next().and_then(|size| size.parse::<u32>().ok()),
            _ => None,
        };
        Some(size.map_or(8, |size| u64::from(size).next_multiple_of(4)))
    };
    let statements = InlineAssembly::lines_of_code(text).flat_map(|line| line.split(|&byte| byte == b';'));
    statements.filter_map(|statement| statement_bytes(&String::from_utf8_lossy(statement))).sum()
}
