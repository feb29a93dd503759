//! Firth's scheduler, register allocator, object writer and code generators.
//!
//! [`compile`] turns a program into GNU assembly or an ELF object. Each function is lowered, selected into a
//! [`machine::MachineFunction`], scheduled, spilled, given registers and a frame, and assembled, on its own
//! thread. For research on the back end, [`Options`] takes a [`Scheduler`], a [`Spiller`], a [`Coalescer`] or an
//! [`Assigner`] of your own.
//!
//! Only [some targets](has_back_end) have a code generator. A program for another is [refused](Error::NoBackend).

mod abilities;
mod arm32;
mod atomics;
mod call_checks;
mod code;
mod compile;
mod finish;
mod lifetimes;
mod listing;
mod locals;
pub mod machine;
mod must_tail;
mod narrow_loads;
mod node_order;
mod object;
mod options;
mod per_block;
mod phases;
mod regalloc;
mod schedule;
mod select;
mod split_conditions;
mod target;
mod target_attributes;
mod x86_64;

pub use self::object::{EmitError, Format};
pub use abilities::needs_assembler;
pub use arm32::cpu::{Cpu, UnknownCpu};
pub use call_checks::Warning;
pub use compile::{Compiled, Error, compile, compile_with_warnings, has_back_end, list};
pub use listing::{ListedBlock, ListedLine, Listing, Purpose};
pub use options::Options;
pub use regalloc::{
    Affinity, Assigner, Choose, Coalescer, FurthestUse, Groups, RegisterRequest, SpillPlan, Spiller, Transfer,
};
pub use schedule::{ListScheduler, Scheduler};
