//! Moving the few copies on an edge up before its branch, under the branch's condition.
//!
//! Only one of the blocks that jump to a join can fall through to it. So a block that only prepares for the join, as
//! those on split critical edges do, costs a jump besides its instructions:
//!
//! ```text
//!     blt edge                movlt r0, #0
//!     ...            =>       blt   join
//! edge:                       ...
//!     mov r0, #0
//!     b   join
//! ```

use super::Body;
use super::branches::Arm;
use crate::arm32::code::Exit;

/// The instructions that may be wasted, in each call of the function, for the sake of code that is one jump shorter.
const SLACK: f32 = 0.1;

/// The jumps into one block.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    count: u32,
    /// How often the most frequent runs, and the next.
    most: f32,
    second_most: f32,
}

impl Arrivals {
    fn add(&mut self, frequency: f32) {
        self.count += 1;
        self.second_most = self.second_most.max(self.most.min(frequency));
        self.most = self.most.max(frequency);
    }

    /// The jumps that are saved without the one of this frequency. The most frequent falls through, and so leaves
    /// its place to the next.
    fn saving_without(self, frequency: f32) -> f32 {
        frequency.min(self.second_most)
    }
}

impl Body {
    pub(super) fn predicate_edges(&mut self) {
        let mut arrivals = vec![Arrivals::default(); self.blocks.len()];
        for block in self.blocks.iter().filter(|block| block.entries > 0) {
            if let Exit::Jump(target) = block.exit {
                arrivals[target.index()].add(block.frequency);
            }
        }
        for label in self.labels() {
            let Exit::Branch { cond, taken, otherwise } = self[label].exit else { continue };
            if self[label].entries == 0 {
                continue;
            }
            let sides = [
                (Arm { block: taken, cond }, otherwise),
                (Arm { block: otherwise, cond: cond.inverse() }, taken),
            ];
            for (arm, other) in sides {
                let Some(join) = self.join_after(arm.block) else { continue };
                let arrivals = &mut arrivals[join.index()];
                let frequency = self[arm.block].frequency;
                let wasted = self[arm.block].length() as f32 * (self[label].frequency - frequency);
                let pays = arrivals.count > 1 && wasted <= arrivals.saving_without(frequency) + SLACK;
                if pays && join != other && self[join].has_frame == self[label].has_frame {
                    arrivals.count -= 1;
                    self[label].taken_share = (frequency / self[label].frequency).min(1.0);
                    self.absorb_arm(label, arm);
                    self[label].exit = Exit::Branch { cond: arm.cond, taken: join, otherwise: other };
                    break;
                }
            }
        }
    }
}
