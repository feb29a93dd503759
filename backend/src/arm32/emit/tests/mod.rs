//! Emission is held against the GNU assembler, and its output runs under QEMU.

mod instructions;
mod layout;
mod linking;
mod module;
mod tools;
