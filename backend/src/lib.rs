//! Firth's scheduler, register allocator and ARM32 code generator.
//!
//! [`compile`] turns a program into GNU assembly or an ELF object. Each function is lowered, selected into a
//! [`machine::MachineFunction`], scheduled, spilled, given registers and a frame, and assembled, on its own
//! thread. For research on the back end, [`Options`] takes a [`Scheduler`] or a [`Spiller`] of your own.

mod abilities;
mod arm32;
mod block_order;
mod compile;
mod lifetimes;
mod listing;
pub mod machine;
mod node_order;
mod object;
mod per_block;
mod regalloc;
mod schedule;

pub use self::object::{EmitError, Format};
pub use abilities::{has_back_end, needs_assembler};
pub use arm32::cpu::{Cpu, UnknownCpu};
pub use compile::{Error, Options, compile, list};
pub use listing::{ListedBlock, ListedLine, Listing, Purpose};
pub use regalloc::{FurthestUse, SpillPlan, Spiller, Transfer};
pub use schedule::{ListScheduler, Scheduler};
