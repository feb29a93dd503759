//! The analyses against their definitions, and the verifier against broken graphs.

mod aliases;
mod cache;
mod call_graph;
mod dependence;
mod dominators;
mod effects;
mod frequencies;
mod interprocedural;
mod loops;
mod scale;
mod shapes;
mod verify_damage;
mod verify_graphs;
mod verify_nodes;
mod verify_programs;
mod walkers;
