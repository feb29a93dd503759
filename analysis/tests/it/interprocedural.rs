use firth_analysis::{Interprocedural, Junction, Vertex, VertexId, verify_program};
use firth_irgraph::walk::Walk;
use firth_irgraph::*;
use petgraph::algo::{has_path_connecting, is_cyclic_directed};
use petgraph::visit::Reversed;
use proptest::prelude::*;

use crate::shapes::{any_shape, seeded};

struct Joined {
    program: Program,
    view: Interprocedural,
}

impl Joined {
    /// The view of these functions, of which `visible` are external and the other defined ones internal.
    fn new(functions: &str, visible: &[&str]) -> Self {
        let text = format!("firth 1\n{functions}");
        let mut program = Program::from_text("test.fir", &text).unwrap_or_else(|error| panic!("{error}"));
        for function in program.graphs().iter().map(Graph::function).collect::<Vec<_>>() {
            if !visible.contains(&program.name(function).to_string().as_str()) {
                program.entity_mut(function).linkage = Linkage::Internal;
            }
        }
        Self::of(program)
    }

    fn of(program: Program) -> Self {
        verify_program(&program).unwrap();
        Self { view: Interprocedural::new(&program), program }
    }

    fn name(&self, id: VertexId) -> String {
        let vertex = self.view.vertex(id);
        let Some(function) = vertex.function() else { return format!("{vertex:?}") };
        let graph = self.program.graph(function).unwrap();
        let what = match (vertex, self.view.node(id)) {
            (_, Some(node)) if node == graph.start_block() => "entry".into(),
            (_, Some(node)) => graph.as_i64(node).map_or(graph.number(node).to_string(), |n| format!("#{n}")),
            (Vertex::CallBegin(_, call), _) => format!("begin{}", graph.number(call)),
            (Vertex::EndReg(_), _) => "EndReg".into(),
            (Vertex::EndExcept(_), _) => "EndExcept".into(),
            (Vertex::Filter(_, junction, output), _) => format!("{junction:?}.{output:?}"),
            _ => unreachable!(),
        };
        format!("{}.{what}", self.program.name(function))
    }

    fn id(&self, name: &str) -> VertexId {
        self.view.ids().find(|&id| self.name(id) == name).unwrap_or_else(|| panic!("no {name}"))
    }

    /// A vertex's inputs, with a `^` on each backedge.
    fn inputs(&self, name: &str) -> String {
        let id = self.id(name);
        let mark = |position| if self.view.is_backedge(id, position) { "^" } else { "" };
        let inputs = self.view.inputs(id).iter().enumerate();
        inputs.map(|(at, &input)| format!("{}{}", mark(at), self.name(input))).collect::<Vec<_>>().join(" ")
    }
}

const CALLERS: &str = "
function @pick: fn(i1, i32) -> i32, no_unwind {
block %entry
  (memory %10, value 0 %11: i1, value 1 %12: i32) = Start
  (true %yes, false %no) = Cond %11
block %a <- %yes
  %20 = Return %10, %12
block %b <- %no
  %21 = Return %10, i32 0
}
function @first: fn(i1) -> i32 {
block %entry
  (memory %10, value 0 %11: i1) = Start
  %20 (memory %21, value 0 %22: i32) = Call(signature fn(i1, i32) -> i32) %10, @pick, %11, i32 7
  %30 = Return %21, %22
}
function @second: fn(i1) -> i32 {
block %entry
  (memory %10, value 0 %11: i1) = Start
  %20 (memory %21, value 0 %22: i32) = Call(signature fn(i1, i32) -> i32) %10, @pick, %11, i32 8
  %30 = Return %21, %22
}";

#[test]
fn parameters_merge_the_callers_and_results_the_returns() {
    let joined = Joined::new(CALLERS, &["first", "second"]);
    assert_eq!(joined.inputs("pick.entry"), "first.begin20 second.begin20");
    assert_eq!(joined.inputs("pick.10"), "first.10 second.10");
    assert_eq!(joined.inputs("pick.12"), "first.#7 second.#8");
    assert_eq!(joined.inputs("pick.EndReg"), "pick.20 pick.21");
    assert_eq!(joined.inputs("pick.EndReg.Value(0)"), "pick.12 pick.#0");
    assert_eq!(joined.inputs("first.20"), "pick.EndReg");
    assert_eq!(joined.inputs("first.21"), "pick.EndReg.Memory");
    assert_eq!(joined.inputs("second.22"), "pick.EndReg.Value(0)");
    assert_eq!(joined.inputs("first.EndExcept"), "");
    assert_eq!(joined.inputs("first.11"), "UnknownCaller");
    for (vertex, block) in
        [("pick.12", "pick.entry"), ("first.22", "first.20"), ("first.20", "first.begin20")]
    {
        assert_eq!(joined.view.block(joined.id(vertex)), Some(joined.id(block)));
    }
}

#[test]
fn walkers_and_petgraph_cross_calls_in_both_directions() {
    let joined = Joined::new(CALLERS, &["first", "second"]);
    let (view, seven, exit) = (&joined.view, joined.id("first.#7"), joined.id("second.30"));
    assert!(view.walk_users().preorder([seven]).any(|id| id == exit));
    assert!(view.walk_users().preorder([seven]).all(|id| id != joined.id("second.#8")));
    let order: Vec<_> = view.walk_inputs().postorder([exit]).collect();
    assert!(order.contains(&seven) && order.last() == Some(&exit));
    assert!(has_path_connecting(view, exit, seven, None) && !has_path_connecting(view, seven, exit, None));
    assert!(has_path_connecting(Reversed(view), seven, exit, None));
    assert!(!is_cyclic_directed(view));
}

#[test]
fn a_function_that_the_loader_may_replace_is_joined_with_the_unknown() {
    let mut joined = Joined::new(CALLERS, &["pick"]);
    assert_eq!(joined.inputs("pick.12"), "UnknownCaller first.#7 second.#8");
    assert_eq!(joined.inputs("first.22"), "pick.EndReg.Value(0) UnknownCallee");
    assert_eq!(joined.inputs("UnknownCallee"), "first.begin20 second.begin20");
    let pick = joined.program.find("pick").unwrap();
    joined.program.entity_mut(pick).dso_local = true;
    let mut joined = Joined::of(joined.program);
    assert_eq!(joined.inputs("first.22"), "pick.EndReg.Value(0)");
    joined.program.entity_mut(pick).linkage = Linkage::Weak;
    assert_eq!(Joined::of(joined.program).inputs("first.22"), "pick.EndReg.Value(0) UnknownCallee");
}

#[test]
fn a_call_with_the_wrong_signature_passes_and_gets_unknown_values() {
    let wrong = CALLERS
        .replace(
            "Call(signature fn(i1, i32) -> i32) %10, @pick, %11, i32 7",
            "Call(signature fn(i8) -> i32) %10, @pick, i8 7",
        )
        .replace(
            "%22: i32) = Call(signature fn(i1, i32) -> i32)",
            "%22: i8) = Call(signature fn(i1, i32) -> i8)",
        )
        .replace("Return %21, %22", "Return %21, i32 0");
    let joined = Joined::new(&wrong, &[]);
    assert_eq!(joined.inputs("pick.11"), "UnknownCaller second.11");
    assert_eq!(joined.inputs("pick.12"), "UnknownCaller second.#8");
    assert_eq!(joined.inputs("second.22"), "UnknownCallee");
}

const THROWING: &str = "
function @throw: fn(ptr) -> i32 {
block %entry
  (memory %10, value 0 %11: ptr) = Start
  %20 = Raise %10, %11
}
function @pass: fn(ptr) -> i32 {
block %entry
  (memory %10, value 0 %11: ptr) = Start
  %20 (memory %21, value 0 %22: i32) = Call(signature fn(ptr) -> i32) %10, @throw, %11
  %30 = Return %21, %22
}
function @catch: fn(ptr) -> i32 {
block %entry
  (memory %10, value 0 %11: ptr) = Start
  %20 (memory %21, value 0 %22: i32, regular %23, exception %24) = Call(signature fn(ptr) -> i32) %10, @pass, %11
block %fine <- %23
  %30 = Return %21, %22
block %handler <- %24
  %31 = Return %21, i32 1
}";

/// Changes what is known about the one call in a function.
fn edit_call(mut program: Program, function: &str, edit: impl FnOnce(&mut CallSite)) -> Joined {
    let function = program.find(function).unwrap();
    let graph = program.split_mut().1.get_mut(function).unwrap();
    let call = graph.nodes().find(|&node| graph.opcode(node) == Opcode::Call).unwrap();
    let Op::Call(mut site) = graph.op(call).clone() else { unreachable!() };
    edit(&mut site);
    graph.set_op(call, Op::Call(site), Mode::Tuple);
    Joined { view: Interprocedural::new(&program), program }
}

#[test]
fn exceptions_pass_through_end_except_until_they_are_caught() {
    let joined = Joined::new(THROWING, &["catch"]);
    assert_eq!(joined.inputs("throw.EndReg"), "");
    assert_eq!(joined.inputs("throw.EndExcept"), "throw.20");
    assert_eq!(joined.inputs("throw.EndExcept.Memory"), "throw.10");
    assert_eq!(joined.inputs("pass.EndExcept"), "pass.20");
    assert_eq!(joined.inputs("pass.EndExcept.Memory"), "pass.21");
    assert_eq!(joined.inputs("catch.20"), "pass.EndReg pass.EndExcept");
    assert_eq!(joined.inputs("catch.21"), "pass.EndReg.Memory pass.EndExcept.Memory");
    assert_eq!(joined.inputs("catch.22"), "pass.EndReg.Value(0)");
    assert_eq!(joined.inputs("catch.24"), "catch.20");
    assert_eq!(joined.inputs("catch.EndExcept"), "");
}

#[test]
fn clauses_may_let_an_exception_through() {
    for (cleans_up, leaving) in [(false, "catch.20"), (true, "")] {
        let program = Joined::new(THROWING, &[]).program;
        let clauses =
            [Clause::Catch(program.find("throw"))].into_iter().chain(cleans_up.then_some(Clause::Cleanup));
        let clauses = Some(Vec::from_iter(clauses).into());
        assert_eq!(
            edit_call(program, "catch", |site| site.clauses = clauses).inputs("catch.EndExcept"),
            leaving
        );
    }
}

#[test]
fn an_indirect_call_goes_to_its_callee_set_or_else_to_the_unknown() {
    let indirect = THROWING.replace("%10, @pass, %11", "%10, %11, @throw");
    let joined = Joined::new(&indirect, &[]);
    assert_eq!(joined.inputs("catch.22"), "UnknownCallee");
    assert_eq!(joined.inputs("throw.entry"), "UnknownCaller pass.begin20", "its address escapes");
    assert_eq!(joined.inputs("catch.EndExcept"), "catch.20", "the edge catches only what is raised");
    assert_eq!(joined.inputs("pass.entry"), "");
    let callees = ["throw", "pass"].map(|name| joined.program.find(name).unwrap()).to_vec();
    let joined = edit_call(joined.program, "catch", |site| site.callees = Some(callees.into()));
    assert_eq!(joined.inputs("catch.20"), "throw.EndReg pass.EndReg throw.EndExcept pass.EndExcept");
    assert_eq!(joined.inputs("catch.22"), "throw.EndReg.Value(0) pass.EndReg.Value(0)");
    assert_eq!(joined.inputs("pass.entry"), "catch.begin20");
    assert_eq!(joined.inputs("UnknownCallee"), "");
}

#[test]
fn recursion_and_loops_have_backedges() {
    let recursive = "
        function @down: fn(i32) -> i32, no_unwind {
        block %entry
          (memory %10, value 0 %11: i32) = Start
          %12 = Jmp
        block %13 <- %12, %14
          %15: i32 = Phi %11, %16
          %16: i32 = Add %15, i32 -1
          %odd: i1 = Trunc %16
          (true %14, false %done) = Cond %odd
        block %exit <- %done
          %20 (memory %21, value 0 %22: i32) = Call(signature fn(i32) -> i32) %10, @down, %16
          Return %21, %22
        }
        function @main: fn() -> i32 {
        block %entry
          (memory %10) = Start
          %20 (memory %21, value 0 %22: i32) = Call(signature fn(i32) -> i32) %10, @down, i32 9
          Return %21, %22
        }";
    let joined = Joined::new(recursive, &["main"]);
    assert_eq!(joined.inputs("down.entry"), "^down.begin20 main.begin20");
    assert_eq!(joined.inputs("down.11"), "^down.16 main.#9");
    assert_eq!(joined.inputs("down.22"), "^down.EndReg.Value(0)");
    assert_eq!(joined.inputs("main.22"), "down.EndReg.Value(0)");
    assert_eq!(joined.inputs("down.13"), "down.12 ^down.14");
    assert_eq!(joined.inputs("down.15"), "down.11 ^down.16");
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn backedges_break_every_cycle_of_calls_and_lie_on_one(lists in any_shape()) {
        let (program, functions) = crate::call_graph::calling(&lists);
        let (view, calls) = (Interprocedural::new(&program), firth_analysis::CallGraph::new(&program));
        let mut forward = Vec::new();
        for callee in functions {
            let memory = view.find(Vertex::Filter(callee, Junction::Entry, Output::Memory)).unwrap();
            let entries = view.inputs(view.block(memory).unwrap());
            prop_assert_eq!(view.inputs(memory).len(), entries.len());
            for (position, &entry) in entries.iter().enumerate().skip(1) {
                let caller = view.vertex(entry).function().unwrap();
                if view.is_backedge(memory, position) {
                    prop_assert_eq!(calls.scc_index(caller), calls.scc_index(callee));
                } else {
                    forward.push((calls.index(caller), calls.index(callee)));
                }
            }
        }
        prop_assert!(!is_cyclic_directed(&petgraph::graph::DiGraph::<(), (), usize>::from_edges(forward)));
    }
}

#[test]
fn a_long_call_chain_needs_no_stack() {
    let lists: Vec<Vec<usize>> = (1..30_000).map(|next| vec![next]).chain([vec![]]).collect();
    let (program, functions) = crate::call_graph::calling(&lists);
    let view = Interprocedural::new(&program);
    let [first, last] = [0, 29_999].map(|at| view.find(Vertex::EndReg(functions[at])).unwrap());
    assert!(view.walk_inputs().postorder([first]).any(|id| id == last));
}
