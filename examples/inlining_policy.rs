//! An inlining policy of one's own, with its test and the whole command line:
//!
//! ```sh
//! cargo test --example inlining_policy
//! cargo run --example inlining_policy -- opt prog.c --passes 'O2,replace(inline,inline-by-depth(threshold=50))'
//! ```

use firth::prelude::*;
use firth::transform::inlining::Inliner;

parameters! {
    struct ByDepth {
        /// The largest callee, in instructions, that is inlined outside loops.
        threshold: u32 = 20, within 0..=10_000;
    }
}

/// Allows the threshold once, and once more for each loop round the call.
fn inline_by_depth() -> Pass {
    let description = "Inlines larger callees in deeper loops";
    Inliner::default().pass("inline-by-depth", description, ByDepth::default(), |call, policy| {
        call.size() <= policy.threshold * (1 + call.loop_depth())
    })
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.register(inline_by_depth());
    firth::cli::main(registry)
}

#[test]
fn inline_by_depth_is_right() {
    check_pass(inline_by_depth());
}
