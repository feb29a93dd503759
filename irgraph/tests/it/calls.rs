//! What the builder notes at a call.

use firth_irgraph::*;

#[test]
fn a_call_returns_twice_if_its_callee_does() {
    let program =
        Program::from_text("jump.fir", "firth 2\nfunction @mark: fn(), returns_twice\nfunction @f: fn()")
            .unwrap();
    let [mark, plain] = ["mark", "f"].map(|name| program.find(name).unwrap());
    let mut b = Builder::new(&program, plain);
    let calls = [mark, plain].map(|callee| b.call(callee, &[]));
    assert_eq!(calls.map(|call| b.call_site(call).unwrap().returns_twice), [true, false]);
}
