//! Loop interchange on the dependence analysis, with its test and the whole command line:
//!
//! ```sh
//! cargo test --example interchange
//! cargo run --release --example interchange -- measure examples/columns.c --native \
//!     --variant 'interchange=O2,insert-after(rotate-loops,dead-code,interchange)'
//! ```
//!
//! No block moves. The two loops exchange their numbers of iterations, and each steps the other's variable.

use std::cmp::Ordering::{Greater, Less};

use firth::analysis::{CountedExit, Dependences};
use firth::prelude::*;
use firth::transform::loops::{
    Declined, Loop, MAX_BLOCKS, add_variable, count_down, for_each_loop, iterations,
};

/// A loop with one variable, and its only test at the bottom.
struct Counted<'a> {
    body: &'a Loop<'a>,
    exit: &'a CountedExit,
    variable: Node,
    start: Node,
    step: Node,
    iterations: Node,
}

impl<'a> Counted<'a> {
    fn of(graph: &mut Graph, body: &'a Loop<'a>) -> Result<Self, Declined> {
        let is_at_bottom = |exit: &&CountedExit| graph.inputs(body.header()).contains(&exit.stay);
        let exit = body.only_exit().filter(is_at_bottom).ok_or(Declined::UnknownTripCount)?;
        let [variable] = body.variables() else { return Err(Declined::UnfitNode) };
        let step = variable.value.step.as_const().ok_or(Declined::UnfitNode)?;
        let step = graph.int(Mode::Int(variable.value.step.bits()), step);
        let start = graph.input(variable.phi, body.entry());
        Ok(Self {
            body,
            exit,
            variable: variable.phi,
            start,
            step,
            iterations: iterations(graph, body, exit),
        })
    }
}

/// Whether the outer loop does nothing but count and run the inner one, whose only effects are on memory.
fn is_perfect_nest(graph: &Graph, outer: &Loop, inner: &Loop) -> bool {
    let branches = outer.members(graph).filter(|&node| matches!(graph.op(node), Op::Cond(_) | Op::Switch(_)));
    let variables =
        outer.members(graph).filter(|&node| *graph.op(node) == Op::Phi && graph.mode(node).is_data());
    branches.count() == 2
        && variables.count() == 2
        && outer.operations(graph).all(|node| inner.holds(graph, node) && !graph.has_exception_edge(node))
        && !outer.has_results(graph)
        // A value that is frozen for each row would be frozen for each element.
        && graph.nodes_of([Opcode::Freeze]).next().is_none()
}

fn interchange(graph: &mut Graph, context: &mut PassContext, outer: &Loop) -> Result<(), Declined> {
    let &[inner] = outer.children() else { return Err(Declined::UnfitNode) };
    let inner = &outer.nest().get(graph, inner)?;
    if !is_perfect_nest(graph, outer, inner) {
        return Err(Declined::UnfitNode);
    }

    // It pays if the outer loop is the one that moves to nearer addresses.
    let (dependences, declarations) = (context.analysis::<Dependences>(graph), context.declarations());
    let mut gain = 0;
    for access in inner.operations(graph).filter(|&node| !matches!(graph.op(node), Op::Div(_) | Op::Mod(_))) {
        let strides =
            dependences.strides(declarations, graph, outer.id(), access).ok_or(Declined::OpaqueMemory)?;
        gain += strides[1].abs() - strides[0].abs();
    }
    if gain <= 0 {
        return Err(Declined::Unprofitable);
    }

    // It is right unless a dependence goes forwards in the outer loop and backwards in the inner.
    for dependence in dependences.within(declarations, graph, outer.id()) {
        if dependence.distances.iter().map(|distance| distance.direction()).eq([Greater, Less]) {
            return Err(Declined::MayAlias);
        }
    }

    let [outer, inner] = [Counted::of(graph, outer)?, Counted::of(graph, inner)?];
    if !outer.body.is_invariant(graph, inner.start) || !outer.body.is_invariant(graph, inner.iterations) {
        return Err(Declined::NotInvariant);
    }
    if !context.permit("nests") {
        return Err(Declined::OutOfFuel);
    }
    for (this, other) in [(&outer, &inner), (&inner, &outer)] {
        count_down(graph, this.body, this.exit, other.iterations);
        let variable = add_variable(graph, this.body, other.start, other.step);
        graph.replace_uses(other.variable, variable);
    }
    Ok(())
}

fn pass() -> Pass {
    Pass::from_fn(
        "interchange",
        "Exchanges two loops so that the inner one walks along memory",
        |graph, context| Ok(for_each_loop(graph, context, MAX_BLOCKS, interchange)),
    )
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.register(pass());
    firth::cli::main(registry)
}

#[cfg(test)]
mod tests {
    use firth::irgraph::Target;
    use firth::testkit::check::Check;
    use firth_corpus::{Cache, IrKind, Source, Toolchain};

    use super::*;

    /// `a[x + across][y + down] = 3 * a[x][y] + y` for each of 4 by 5 places, with `x` in the inner loop.
    fn nest(across: i64, down: i64) -> Program {
        let distance = 64 * across + 4 * down;
        let text = format!(
            "firth 2
             global @a: [160 x i32], initialiser zero
             function @main: fn() -> i32 {{
             block %entry
               (memory %m0) = Start
               %enter = Jmp
             block %outer <- %enter, %next_column
               %m1: memory = Phi %m0, %m4
               %y: i32 = Phi i32 2, %next_y
               %descend = Jmp
             block %inner <- %descend, %next_row
               %m2: memory = Phi %m1, %m4
               %x: i32 = Phi i32 2, %next_x
               %row_bytes: i32 = Mul %x, i32 64
               %column_bytes: i32 = Mul %y, i32 4
               %row = Offset @a, %row_bytes
               %from = Offset %row, %column_bytes
               %to = Offset %from, i32 {distance}
               (memory %m3, value 0 %old: i32) = Load(mode i32, align 4) %m2, %from
               %tripled: i32 = Mul %old, i32 3
               %new: i32 = Add %tripled, %y
               (memory %m4) = Store(mode i32, align 4) %m3, %to, %new
               %next_x: i32 = Add %x, i32 1
               %more_rows = Cmp(slt) %next_x, i32 6
               (true %next_row, false %column_done) = Cond %more_rows
             block %latch <- %column_done
               %next_y: i32 = Add %y, i32 1
               %more_columns = Cmp(slt) %next_y, i32 7
               (true %next_column, false %done) = Cond %more_columns
             block %exit <- %done
               Return %m4, i32 0
             }}"
        );
        Program::from_text("nest.fir", &text).unwrap()
    }

    #[test]
    fn interchange_keeps_the_meaning_at_every_small_distance() {
        let generate = |seed: u64| nest((seed % 5) as i64 - 2, (seed / 5 % 5) as i64 - 2);
        let summary = Check::default().cases(25).generator(generate).pass(pass()).unwrap();
        // It is forbidden at the eight distances whose parts have opposite signs.
        assert_eq!(summary.changed, 25 - 8);
    }

    #[test]
    fn the_columns_of_the_picture_are_interchanged_on_a_64_bit_target() {
        let folder = tempfile::tempdir().unwrap();
        let (source, cache) = (Source::new("examples/columns.c"), Cache::new(folder.path()));
        let ir = source.ir_for(Toolchain::new(Target::X86_64), IrKind::Raw, &cache).unwrap();
        let ir = std::fs::read_to_string(ir).unwrap();
        let mut registry = Registry::default();
        registry.register(pass());
        let [plain, interchanged] = ["", ",interchange"].map(|last| {
            let mut program = firth::llvm::read("columns.ll", &ir, &Default::default()).unwrap();
            let passes = format!("rewrite,simplify-cfg,rotate-loops,dead-code{last}");
            Driver::default().run(&Pipeline::parse(&passes, &registry).unwrap(), &mut program).unwrap();
            let (graph, analyses) =
                (program.graph(program.find("smooth").unwrap()).unwrap(), Analyses::default());
            let outer = analyses.get::<Loops>(&program, graph).outermost()[0];
            let store = graph.nodes_of([Opcode::Store]).next().unwrap();
            analyses.get::<Dependences>(&program, graph).strides(&program, graph, outer, store)
        });
        assert_eq!(plain, Some(vec![4, 4096]));
        assert_eq!(interchanged, Some(vec![4096, 4]));
    }
}
