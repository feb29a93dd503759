use firth_analysis::CallGraph;
use firth_irgraph::*;
use petgraph::algo::has_path_connecting;
use proptest::prelude::*;

use crate::shapes::{any_shape, seeded};

/// A program in which each function calls those that its list names.
pub fn calling(lists: &[Vec<usize>]) -> (Program, Vec<Entity>) {
    let mut program = Program::default();
    let functions: Vec<_> =
        (0..lists.len()).map(|n| program.add_function(format!("f{n}"), Signature::default())).collect();
    for (&function, callees) in functions.iter().zip(lists) {
        let mut b = Builder::new(&program, function);
        callees.iter().for_each(|&callee| _ = b.call(functions[callee], &[]));
        b.ret(None);
        program.set_graph(b.finish());
    }
    (program, functions)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn components_are_cycles_in_bottom_up_order(lists in any_shape()) {
        let (program, functions) = calling(&lists);
        let calls = CallGraph::new(&program);
        let leads = |from, to| has_path_connecting(&calls, from, to, None);
        for (&caller, callees) in functions.iter().zip(&lists) {
            prop_assert!(calls.sccs().nth(calls.scc_index(caller)).unwrap().contains(&caller));
            prop_assert_eq!(calls.is_recursive(caller), callees.iter().any(|&n| leads(functions[n], caller)));
            prop_assert!(!calls.escapes(caller) && !calls.calls_indirectly(caller));
            for (n, &other) in functions.iter().enumerate() {
                prop_assert_eq!(calls.callees(caller).contains(&other), callees.contains(&n));
                prop_assert_eq!(calls.callers(other).contains(&caller), callees.contains(&n));
                let order = calls.scc_index(other).cmp(&calls.scc_index(caller));
                prop_assert_eq!(order.is_eq(), leads(caller, other) && leads(other, caller));
                prop_assert!(order.is_le() || !leads(caller, other));
            }
        }
    }
}

#[test]
fn addresses_escape_through_arguments_initialisers_and_hooks() {
    let (mut program, functions) = calling(&[vec![], vec![], vec![], vec![], vec![]]);
    let [passed, stored, hooked, called, user] = functions[..] else { unreachable!() };
    let pointer = program.types().pointer();
    let address = program.constants().intern(pointer, ConstantKind::Symbol(Symbol::Address(stored)));
    let array = program.types().intern(TypeKind::Array(pointer, 1)).unwrap();
    let table = program.constants().intern(array, ConstantKind::Elements(vec![address]));
    program.add_global("table", table);
    program.constructors.push(Hook::new(hooked, 1));
    let mut b = Builder::new(&program, user);
    let (argument, computed) = (b.address(passed), b.unknown(Mode::Ptr));
    b.call_address(
        CallSite::new(program.types().function(Signature::new([pointer], None))),
        computed,
        &[argument],
    );
    b.call(called, &[]);
    b.ret(None);
    program.set_graph(b.finish());

    let calls = CallGraph::new(&program);
    assert_eq!([passed, stored, hooked, called].map(|f| calls.escapes(f)), [true, true, true, false]);
    assert_eq!(calls.callees(user), [called]);
    assert!(calls.calls_indirectly(user));
}

#[test]
fn a_long_call_chain_needs_no_stack() {
    let lists: Vec<Vec<usize>> = (1..30_000).map(|next| vec![next]).chain([vec![]]).collect();
    let (program, functions) = calling(&lists);
    assert!(CallGraph::new(&program).sccs().flatten().eq(functions.iter().rev()));
}
