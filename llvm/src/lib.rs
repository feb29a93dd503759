//! Reads LLVM IR text into Firth graphs.
