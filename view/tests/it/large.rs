//! The overview of a large function.

use firth_irgraph::*;
use firth_view::{Drawing, View};

use crate::{boxes, render};

const HANDLERS: usize = 40;
/// Each handler tests so many times whether to go on.
const TESTS: usize = 5;

/// An interpreter: a loop round a switch, each case of which is a chain of tests and calls.
fn interpreter() -> (Program, Graph) {
    let mut program = Program::default();
    let int = program.types().int(32);
    let work = program.add_function("work", Signature::new([], Some(int)));
    let function = program.add_function("run", Signature::default());
    let mut b = Builder::new(&program, function);
    let [dispatch, exit] = [(); 2].map(|()| b.new_block());
    let handlers: Vec<Node> = (0..HANDLERS).map(|_| b.new_block()).collect();
    b.jump(dispatch);
    b.switch_to(dispatch);
    let code = b.call(work, &[]);
    let cases: Vec<_> =
        (0..).zip(&handlers).map(|(case, &block)| (Scalar::int(Mode::I32, case), block)).collect();
    b.switch(code, exit, &cases);
    for handler in handlers {
        b.switch_to(handler);
        for _ in 0..TESTS {
            let (result, next) = (b.call(work, &[]), b.new_block());
            let is_done = b.compare(Relation::EQ, result, code);
            b.branch(is_done, dispatch, next);
            b.switch_to(next);
        }
        b.jump(dispatch);
    }
    b.switch_to(exit);
    b.ret(None);
    let graph = b.finish();
    (program, graph)
}

#[test]
fn each_handler_of_an_interpreter_is_one_box() {
    let (program, graph) = interpreter();
    for view in [View::Nodes, View::Cfg] {
        let dot = Drawing::new(&program, &graph).view(view).dot();
        let text = dot.to_string();
        assert!(text.contains("overview: --unfold"));
        assert_eq!(text.matches(&format!("{} blocks, ", TESTS + 1)).count(), HANDLERS);
        assert_eq!(text.matches("work()").count(), HANDLERS + 1);
        // The edges of the switch, and those back to it, are stubs.
        assert!(
            text.matches("color=red").count() <= 2 && text.contains(&format!("and {} more", HANDLERS - 4))
        );
        assert!(boxes(&render(&dot)) <= HANDLERS + 4);
    }
}

#[test]
fn a_box_of_the_overview_opens() {
    let (program, graph) = interpreter();
    let test = graph.nodes_of([Opcode::Cond]).last().unwrap();
    let tests = |drawing: Drawing| drawing.dot().to_string().matches("<b>Cond ").count();
    let whole = || Drawing::new(&program, &graph);
    assert_eq!(tests(whole()), 0);
    assert_eq!(tests(whole().unfold(test)), TESTS);
    assert_eq!(tests(whole().follow(graph.input(test, 0))), 1);
    assert_eq!(tests(whole().overview(false)), HANDLERS * TESTS);
    render(&whole().unfold(test).dot());
}
