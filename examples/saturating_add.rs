//! A new operation, which a rule makes, code motion hoists from a loop, and the back end compiles to `qadd`.
//!
//! ```sh
//! cargo run --example saturating_add -- compile examples/saturating_add.ll -o mix.s
//! cargo test --example saturating_add
//! ```

use firth::irgraph::Target;
use firth::prelude::*;
use firth::transform::passes::Rewrite;
use firth::transform::rules::RuleSet;

/// The pattern is what `llvm.sadd.sat` becomes.
const RULES: &str = "firth-rules 2
make-sadd: mux((((x + y) ^ x) & ((x + y) ^ y)) <s 0, (x >>s 31) ^ 0x7fffffff, x + y) => sadd(x, y)";

fn rules() -> RuleSet {
    let sadd = CustomOp::define("sadd", &[Mode::I32; 2], |graph, operands| {
        let [x, y] = [operands[0], operands[1]].map(|operand| graph.resize(operand, Mode::I64, Sign::Signed));
        let [least, greatest] = [i32::MIN, i32::MAX].map(|limit| graph.int(Mode::I64, limit.into()));
        let sum = graph.add(x, y);
        let not_below = graph.maximum(Sign::Signed, sum, least);
        let clamped = graph.minimum(Sign::Signed, not_below, greatest);
        graph.resize(clamped, Mode::I32, Sign::Signed)
    });
    let encoding = "1110 0001 0000 bbbb rrrr 0000 0101 aaaa";
    let qadd = CustomInstruction::new(Target::Arm32, "qadd {r}, {a}, {b}", encoding);
    let sadd = sadd.law(Law::Commutative).instruction(qadd).finish().expect("the definition is sound");
    RuleSet::parse_with("sadd.rules", RULES, &[sadd]).expect("the rule is well formed")
}

fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.register(Pass::graph(Rewrite::default().with_rules(rules())));
    registry
}

fn main() -> std::process::ExitCode {
    firth::cli::main(registry())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use firth::backend::{Format, Options, compile};
    use firth::interpreter::{Interpreter, Library};
    use firth::transform::rules::{ProofOptions, Verdict};

    use super::*;

    fn original() -> Program {
        firth::llvm::read("mix.ll", include_str!("saturating_add.ll"), &Default::default()).unwrap()
    }

    fn after(passes: &str) -> Program {
        let mut program = original();
        Driver::default().run(&Pipeline::parse(passes, &registry()).unwrap(), &mut program).unwrap();
        program
    }

    fn interpreted(program: &Program) -> Vec<u8> {
        let library = Library::default();
        let mut interpreter = Interpreter::new(program, &library, Default::default()).unwrap();
        assert_eq!(interpreter.run_main(&[b"mix"]), Ok(0));
        interpreter.output().to_vec()
    }

    #[test]
    fn the_rule_and_the_law_are_proved() {
        for claims in [rules(), rules().laws()] {
            assert_eq!(claims.prove(&ProofOptions::default()), Ok(vec![Verdict::Proved]));
        }
    }

    #[test]
    fn one_sum_is_hoisted_and_the_other_stays_in_the_loop() {
        let program = after("rewrite,place-code");
        let graph = program.graph(program.find("mix").unwrap()).unwrap();
        let analyses = Analyses::default();
        let (cfg, loops) = (analyses.get::<Cfg>(&program, graph), analyses.get::<Loops>(&program, graph));
        let depth = |node| loops.depth(cfg.id(graph.block_of(node)).unwrap());
        let depths: Vec<_> = graph.custom_nodes().map(|(node, _)| depth(node)).collect();
        assert_eq!(depths, [0, 1]);
    }

    #[test]
    fn qadd_under_qemu_agrees_with_the_interpreter() {
        let (expected, program) = (interpreted(&original()), after("O2"));
        assert_eq!(interpreted(&program), expected);

        let folder = tempfile::tempdir().unwrap();
        let executable = folder.path().join("mix");
        for (format, name) in [(Format::Assembly, "mix.s"), (Format::Object, "mix.o")] {
            let mut options = Options::default();
            options.format = format;
            let code = compile(program.clone(), &options, &Driver::default()).unwrap();
            assert!(format == Format::Object || String::from_utf8_lossy(&code).contains("\tqadd "));

            let file = folder.path().join(name);
            std::fs::write(&file, code).unwrap();
            let mut linker = Command::new("arm-linux-gnueabihf-gcc");
            assert!(linker.arg("-static").arg(file).arg("-o").arg(&executable).status().unwrap().success());
            assert_eq!(Command::new("qemu-arm").arg(&executable).output().unwrap().stdout, expected);
        }
    }
}
