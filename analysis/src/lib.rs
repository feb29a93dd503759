//! Read-only facts about Firth graphs, and the verifier.
