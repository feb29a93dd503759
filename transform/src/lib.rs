//! Firth's pass driver, optimisations and lowerings.
