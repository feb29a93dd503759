//! The samples on ARM, the command, and the messages for bad programs.

mod errors;
mod samples;
