//! The back end through its public interface.

mod spillers;
