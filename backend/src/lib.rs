//! Firth's scheduler, register allocator and ARM32 code generator.

#[doc(hidden)]
pub mod arm32;
