//! Firth.
