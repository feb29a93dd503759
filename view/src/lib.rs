//! Graphviz dumps of Firth graphs.
