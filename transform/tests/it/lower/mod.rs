//! The lowerings keep a function's meaning, and leave the form that they promise.

mod aggregates;
mod demands;
mod integers;
mod machine;
mod memory;
mod placement;
mod switches;
mod variadic;

use firth_analysis::verify;
use firth_irgraph::{Builder, Graph, Mode, Node, Opcode, Program, Signature, Target};
use firth_transform::{LoweringOptions, PassContext, check_lowered, check_lowered_for, lowerings};
use proptest::test_runner::{Config, RngSeed};

/// A target for each width of a word.
const TARGETS: [Target; 2] = [Target::Arm32, Target::X86_64];

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1995), failure_persistence: None, ..Config::default() }
}

struct Function {
    program: Program,
    graph: Graph,
}

impl Function {
    /// Builds a function without folding. `body` gets the parameters, and ends every block.
    fn new(
        mut program: Program,
        parameters: &[Mode],
        result: Option<Mode>,
        body: impl FnOnce(&mut Builder, &[Node]),
    ) -> Self {
        let ty = |mode| program.types().of_mode(mode);
        let signature = Signature::new(parameters.iter().copied().map(ty), result.map(ty));
        let function = program.add_function("f", signature);
        let mut b = Builder::new(&program, function);
        b.set_folding(false);
        let parameters: Vec<Node> = (0..parameters.len()).map(|position| b.parameter(position)).collect();
        body(&mut b, &parameters);
        let graph = b.finish();
        verify(&program, &graph).unwrap();
        Self { program, graph }
    }

    /// Runs the lowerings that are wanted, verifying after each.
    fn run(&mut self, options: LoweringOptions, wanted: impl Fn(&str) -> bool) {
        let mut context = PassContext::new(&self.program);
        for pass in lowerings(options).iter().filter(|pass| wanted(pass.name())) {
            pass.as_graph().unwrap().run(&mut self.graph, &mut context).unwrap();
            verify(&self.program, &self.graph).unwrap_or_else(|error| panic!("after {pass:?}: {error}"));
        }
    }

    fn lowered_with(mut self, options: LoweringOptions) -> Self {
        self.run(options, |_| true);
        check_lowered_for(self.program.target(), &self.graph).unwrap_or_else(|error| panic!("{error}"));
        self
    }

    fn lowered(self) -> Self {
        self.lowered_with(LoweringOptions::default())
    }

    fn attributes(&mut self) -> &mut firth_irgraph::Function {
        match &mut self.program.entity_mut(self.graph.function()).kind {
            firth_irgraph::EntityKind::Function(attributes) => attributes,
            _ => unreachable!("it has a graph"),
        }
    }

    /// A machine for the program's target that is about to run the function.
    fn machine<'a>(&'a self, arguments: &'a [firth_irgraph::Scalar]) -> machine::Machine<'a> {
        let mut machine = machine::Machine::new(&self.graph, arguments);
        machine.address_bits = self.program.data_layout().pointer_bits;
        machine
    }

    fn all(&self, opcode: Opcode) -> Vec<Node> {
        self.graph.nodes().filter(|&node| self.graph.opcode(node) == opcode).collect()
    }

    fn count(&self, opcode: Opcode) -> usize {
        self.all(opcode).len()
    }
}

#[test]
fn the_check_names_a_node_that_is_not_lowered() {
    let mut placed = Function::new(Program::default(), &[Mode::I8], Some(Mode::I8), |b, parameters| {
        let shifted = b.lshr(parameters[0], parameters[0]);
        b.ret(Some(shifted));
    });
    placed.run(LoweringOptions::default(), |name| name != "lower-narrow");
    let error = check_lowered(&placed.graph).unwrap_err();
    assert_eq!([error.node()], placed.all(Opcode::LShr)[..]);
    assert!(error.to_string().contains("lower-narrow"), "{error}");
}
