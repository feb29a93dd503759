//! An inlining policy of one's own, with its test and the whole command line:
//!
//! ```sh
//! cargo test --example inlining_policy
//! cargo run --example inlining_policy -- opt prog.c --passes 'O2,replace(inline,inline-by-depth(threshold=50))'
//! cargo run --example inlining_policy -- measure prog.c --arm -o sweep.svg \
//!     --variant 'mine=O2,replace(inline,inline-by-depth)' --sweep 'inline-by-depth(threshold=5,10,20,40,80)'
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

#[test]
fn one_command_draws_size_against_instructions() {
    let folder = tempfile::tempdir().unwrap();
    let chart = folder.path().join("sweep.svg");
    let command = "firth measure corpus/programs/routes.cpp --arm --no-interpreter \
                   --variant mine=O2,replace(inline,inline-by-depth) --sweep inline-by-depth(threshold=5,40) -o";
    let mut registry = Registry::default();
    registry.register(inline_by_depth());
    let code =
        firth::cli::main_with(registry, command.split(' ').chain([chart.to_str().unwrap(), "--", "1"]));
    assert_eq!(code, std::process::ExitCode::SUCCESS);

    let chart = std::fs::read_to_string(chart).unwrap();
    assert!(chart.contains(">code bytes<") && chart.contains(">instructions executed<"));
    let corners = chart.split("points=\"").nth(1).unwrap().split('"').next().unwrap();
    let figures: Vec<f64> = corners.split([' ', ',']).map(|it| it.parse().unwrap()).collect();
    let [left, high, right, low] = figures[..] else { panic!("{corners}") };
    // The picture's vertical coordinate grows downwards.
    assert!(left < right && high < low, "more inlining gives more code and fewer instructions: {corners}");
}
