//! Which function a method selects where several override it, in the interpreter and in the hierarchy.

use firth_analysis::{Hierarchy, verify_program};
use firth_interpreter::{Interpreter, Library, Options, Value};
use firth_irgraph::Program;

const DECLARATIONS: &str = "firth 1
    type $Top: interface []
    type $Left: interface [$Top]
    type $Right: interface [$Top]
    type $LeftRight: class (interfaces [$Left, $Right])
    type $RightLeft: class (interfaces [$Right, $Left])
    type $Base: class (interfaces [$Top])
    type $Derived: class (superclass $Base)
    type $Mixed: class (superclass $Base, interfaces [$Left])
    method @Top.m: fn(ptr), owner $Top
    method @Left.m: fn(ptr), owner $Left, implementation @left, overrides [@Top.m]
    method @Right.m: fn(ptr), owner $Right, implementation @right, overrides [@Top.m]
    method @Base.m: fn(ptr), owner $Base, implementation @base, overrides [@Top.m]
    method @Derived.m: fn(ptr), owner $Derived, implementation @derived, overrides [@Top.m]
    function @left: fn(ptr)
    function @right: fn(ptr)
    function @base: fn(ptr)
    function @derived: fn(ptr)";

#[track_caller]
fn assert_selects(class: &str, method: &str, function: &str) {
    let text = format!(
        "{DECLARATIONS}
        global @object: ${class}
        function @f: fn() -> ptr {{
        block %entry
          (memory %m0) = Start
          (memory %m1, value 0 %object: ptr) = Alloc(type ${class}, align 4, region heap) %m0, i32 1
          (memory %m2, value 0 %code: ptr) = SelMethod(@{method}) %m1, %object
          Return %m2, %code
        }}"
    );
    let program = Program::from_text("test.fir", &text).unwrap_or_else(|error| panic!("{error}"));
    verify_program(&program).unwrap();
    let [entry, object, method, function] =
        ["f", "object", method, function].map(|it| program.find(it).unwrap());
    assert_eq!(Hierarchy::new(&program).select(program.entity(object).ty, method), Some(function));
    let library = Library::empty();
    let mut interpreter = Interpreter::new(&program, &library, Options::default()).unwrap();
    assert_eq!(interpreter.run(entry, &[]).unwrap(), Some(Value::pointer(interpreter.address(function))));
}

#[test]
fn a_method_takes_the_place_of_what_the_overridden_one_selects() {
    assert_selects("Base", "Top.m", "base");
    assert_selects("Derived", "Top.m", "derived");
    assert_selects("Derived", "Base.m", "derived");
}

#[test]
fn the_interface_that_is_listed_later_wins() {
    assert_selects("LeftRight", "Top.m", "right");
    assert_selects("RightLeft", "Top.m", "left");
}

#[test]
fn a_class_wins_over_an_interface() {
    assert_selects("Mixed", "Top.m", "base");
    assert_selects("Mixed", "Left.m", "base");
}
