//! The inlining mechanism, through the passes that use it.

use firth_irgraph::{CallRules, Opcode, Program, StackProtector};

use crate::texts::{after, attributes, calls, count, keeps_results, read, try_passes};

const ALWAYS: &str = "linkage available_externally, inlining always";

/// `@fail` raises unless its argument is zero. Only a catch-all, a cleanup or an edge without clauses catches that.
const FAILING: &str = "
global @Error: i8, initialiser 0
global @cleanups: i32, initialiser 0
function @__gxx_personality_v0: fn()
function @__gcc_personality_v0: fn()
function @other_personality: fn()
function @fail: fn(i32), inlining never {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  %bad = Cmp(ne) %x, i32 0
  (true %yes, false %no) = Cond %bad
block %throw <- %yes
  Raise %m0, @Error
block %fine <- %no
  Return %m0
}";

/// A function that gives what its callee does, or else `caught` without looking at the selector.
fn catching(name: &str, attributes: &str, callee: &str, clauses: &str, caught: i32) -> String {
    format!(
        "function @{name}: fn(i32) -> i32, {attributes} {{
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          (memory %m1, value 0 %y: i32, regular %fine, exception %bad) = Call(signature fn(i32) -> i32{clauses}) %m0, @{callee}, %x
        block %returned <- %fine
          Return %m1, %y
        block %handler <- %bad
          (memory %m2, value 0 %cleanups: i32) = Load(mode i32, align 4) %m1, @cleanups
          %code: i32 = Add %cleanups, i32 {caught}
          Return %m2, %code
        }}\n"
    )
}

/// `@inner` calls `@fail` with these clauses, and then runs this handler.
fn inner(attributes: &str, clauses: &str, handler: &str) -> String {
    format!(
        "function @inner: fn(i32) -> i32, {attributes} {{
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          %slot = Slot(type ptr, align 4)
          (memory %m1, regular %fine, exception %bad, thrown %thrown: ptr) = Call(signature fn(i32), clauses [{clauses}]) %m0, @fail, %x
        block %returned <- %fine
          Return %m1, i32 5
        block %handler <- %bad
          {handler}
        }}\n"
    )
}

/// It keeps the exception in a slot, as unoptimised code does.
const CLEAN_UP: &str = "(memory %m2) = Store(mode ptr, align 4) %m1, %slot, %thrown
    (memory %m3) = Store(mode i32, align 4) %m2, @cleanups, i32 1
    (memory %m4, value 0 %again: ptr) = Load(mode ptr, align 4) %m3, %slot
    Resume %m4, %again";

/// `@main` gives 300 for whatever passes `@outer`, which gives 200 for what these clauses catch. A cleanup adds 1.
fn nested(inner: &str, outer_personality: &str, outer_clauses: &str) -> String {
    let personality = format!("inlining never, personality @{outer_personality}");
    let outer = catching("outer", &personality, "inner", &format!(", clauses [{outer_clauses}]"), 200);
    format!("{FAILING}\n{inner}{outer}{}", catching("main", "inlining never", "outer", "", 300))
}

fn with_cxx_personality(attributes: &str) -> String {
    format!("{attributes}, personality @__gxx_personality_v0")
}

#[test]
fn a_resume_goes_to_the_outer_handler_only_if_that_catches_it() {
    let inner = inner(&with_cxx_personality(ALWAYS), "cleanup", CLEAN_UP);
    for (clauses, code) in [("catch none", 201), ("filter []", 201), ("catch @Error", 301)] {
        let text = nested(&inner, "__gxx_personality_v0", clauses);
        let program = keeps_results("inline-always", &text, &[(0, 5), (1, code)]);
        assert_eq!(program.find("inner"), None);
    }
}

#[test]
fn an_inner_handler_is_not_entered_for_what_only_the_outer_catches() {
    let inner = inner(&with_cxx_personality(ALWAYS), "catch @Error", "Return %m1, i32 100");
    let program =
        keeps_results("inline-always", &nested(&inner, "__gxx_personality_v0", "catch none"), &[(1, 200)]);
    assert_eq!(calls(&program, "outer", "fail")[0].clauses.as_ref().unwrap().len(), 2);
}

#[test]
fn the_passes_that_inline_by_choice_also_take_calls_with_exception_edges() {
    let inner = inner(&with_cxx_personality("linkage internal"), "cleanup", CLEAN_UP);
    for pass in ["inline", "inline-single-calls"] {
        let program =
            keeps_results(pass, &nested(&inner, "__gxx_personality_v0", "catch none"), &[(0, 5), (1, 201)]);
        assert_eq!(calls(&program, "outer", "fail").len(), 1, "{pass}");
    }
}

#[test]
fn a_raise_and_a_throwing_call_both_reach_an_edge_without_clauses() {
    let inner = format!(
        "function @inner: fn(i32) -> i32, {ALWAYS} {{
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          %is_two = Cmp(eq) %x, i32 2
          (true %yes, false %no) = Cond %is_two
        block %raise <- %yes
          (memory %m1) = Store(mode i32, align 4) %m0, @cleanups, i32 7
          Raise %m1, @Error
        block %call <- %no
          (memory %m2) = Call(signature fn(i32)) %m0, @fail, %x
          Return %m2, i32 5
        }}\n"
    );
    let text = format!("{FAILING}\n{inner}{}", catching("main", "inlining never", "inner", "", 300));
    let program = keeps_results("inline-always", &text, &[(0, 5), (1, 300), (2, 307)]);
    assert_eq!(count(&program, "main", Opcode::Raise), 0);
}

#[test]
fn the_cleanups_of_c_run_under_the_personality_of_cxx() {
    let (c, cxx) = ("__gcc_personality_v0", "__gxx_personality_v0");
    for (inner_personality, outer_personality, outer_clauses) in [(c, cxx, "catch none"), (cxx, c, "cleanup")]
    {
        let inner = inner(&format!("{ALWAYS}, personality @{inner_personality}"), "cleanup", CLEAN_UP);
        let program =
            keeps_results("inline-always", &nested(&inner, outer_personality, outer_clauses), &[(1, 201)]);
        assert_eq!(attributes(&program, "outer").personality, program.find(cxx));
    }
}

fn failure(text: &str) -> String {
    try_passes(read(text), "O0").map(|_| ()).unwrap_err().to_string()
}

#[test]
fn personalities_that_cannot_be_combined_are_named() {
    let inner = inner(&with_cxx_personality(ALWAYS), "cleanup", CLEAN_UP);
    let message = failure(&nested(&inner, "other_personality", "cleanup"));
    assert!(
        message.contains("cannot inline `inner` into `outer`") && message.contains("`other_personality`")
    );
}

/// `@main` returns what `@inner` does, which returns what `@leaf` does. Each text adds attributes to one of them.
#[derive(Default)]
struct Chain<'a> {
    main: &'a str,
    outer_call: &'a str,
    inner: &'a str,
    inner_call: &'a str,
}

impl Chain<'_> {
    fn text(&self) -> String {
        let function = |name: &str, attributes: &str, callee: &str, rules: &str| {
            let [attributes, rules] =
                [attributes, rules].map(|it| if it.is_empty() { it.into() } else { format!(", {it}") });
            format!(
                "function @{name}: fn(i32) -> i32{attributes} {{
                block %entry
                  (memory %m0, value 0 %x: i32) = Start
                  (memory %m1, value 0 %y: i32) = Call(signature fn(i32) -> i32{rules}) %m0, @{callee}, %x
                  Return %m1, %y
                }}\n"
            )
        };
        let inner = function("inner", self.inner, "leaf", self.inner_call);
        format!(
            "function @leaf: fn(i32) -> i32\n{inner}{}",
            function("main", self.main, "inner", self.outer_call)
        )
    }

    fn after(&self, passes: &str) -> Program {
        after(passes, &self.text())
    }

    fn is_inlined_by(&self, passes: &str) -> bool {
        !calls(&self.after(passes), "main", "leaf").is_empty()
    }
}

#[test]
fn a_rule_on_the_call_goes_before_the_callees_wish() {
    assert!(
        Chain { inner: "inlining never", outer_call: "always_inline", ..Chain::default() }
            .is_inlined_by("O0")
    );
    assert!(!Chain { inner: ALWAYS, outer_call: "no_inline", ..Chain::default() }.is_inlined_by("O2"));
    assert!(
        !Chain { inner: "no_optimise", outer_call: "always_inline", ..Chain::default() }.is_inlined_by("O2")
    );
}

#[test]
fn only_what_must_be_is_inlined_into_a_function_that_is_not_optimised() {
    assert!(Chain { main: "no_optimise", inner: ALWAYS, ..Chain::default() }.is_inlined_by("O2"));
    assert!(
        !Chain { main: "no_optimise", inner: "linkage internal", ..Chain::default() }.is_inlined_by("O2")
    );
}

#[test]
fn a_restraint_stops_inlining_by_choice_and_otherwise_passes_to_the_caller() {
    for restraint in ["freestanding", r#"no_builtins ["memset"]"#, "null_is_valid", "strict_align"] {
        let inner = &format!("linkage internal, {restraint}");
        assert!(!Chain { inner, ..Chain::default() }.is_inlined_by("O2"), "{restraint}");
        assert!(Chain { inner, main: restraint, ..Chain::default() }.is_inlined_by("O2"), "{restraint}");

        let forced = Chain { inner: &format!("{ALWAYS}, {restraint}"), ..Chain::default() }.after("O0");
        let expected = read(&Chain { main: restraint, ..Chain::default() }.text());
        assert_eq!(attributes(&forced, "main"), attributes(&expected, "main"));
    }
}

#[test]
fn inlining_takes_no_protection_away() {
    let inner = r#"linkage internal, stack_protector all, target_attributes [["probe-stack", "inline-asm"]]"#;
    assert!(!Chain { inner, ..Chain::default() }.is_inlined_by("O2"));
    let program = Chain { inner, main: "stack_protector buffers", ..Chain::default() }.after("O2");
    assert_eq!(program.find("inner"), None);
    assert_eq!(attributes(&program, "main").stack_protector, StackProtector::All);
    assert!(attributes(&program, "main").target_attribute("probe-stack").is_some());
}

#[test]
fn a_callee_may_need_only_the_features_of_its_caller() {
    let few = r#"target_attributes [["target-features", "+one,-two"]]"#;
    let many = r#"target_attributes [["target-features", "+one,+two"]]"#;
    assert!(Chain { main: many, inner: few, ..Chain::default() }.is_inlined_by("O2"));
    assert!(!Chain { main: few, inner: many, ..Chain::default() }.is_inlined_by("O2"));
    let forced = Chain { main: few, inner: &format!("{ALWAYS}, {many}"), ..Chain::default() };
    assert!(failure(&forced.text()).contains("the target feature `two`"));
}

#[test]
fn a_musttail_call_stays_one_only_within_another() {
    let must_tail = "tail, must_tail";
    for (outer_call, stays) in [(must_tail, true), ("", false)] {
        let program = Chain { inner: ALWAYS, outer_call, inner_call: must_tail, main: "" }.after("O0");
        let site = calls(&program, "main", "leaf")[0];
        assert_eq!((site.tail, site.rules.contains(CallRules::MUST_TAIL)), (stays, stays));
    }
}

#[test]
fn the_calls_of_a_function_without_tail_calls_do_not_become_ones_in_its_caller() {
    for (inner, is_tail) in [("no_tail_calls", false), ("", true)] {
        assert_eq!(calls(&Chain { inner, ..Chain::default() }.after("O2"), "main", "leaf")[0].tail, is_tail);
    }
}

#[test]
fn a_recursive_function_fails_by_name_only_if_it_has_no_symbol() {
    let recursive = |inner| Chain { inner, ..Chain::default() }.text().replace("@leaf, %x", "@inner, %x");
    assert!(failure(&recursive(ALWAYS)).contains("cannot inline `inner` into `main`: it is recursive"));
    let program = after("O0", &recursive("linkage internal, inlining always"));
    assert_eq!(calls(&program, "main", "inner").len(), 1);
}

#[test]
fn a_function_that_is_passed_to_itself_does_not_unfold_for_ever() {
    let text = "
        function @apply: fn(ptr), linkage internal, inlining always {
        block %entry
          (memory %m0, value 0 %f: ptr) = Start
          (memory %m1) = Call(signature fn(ptr)) %m0, %f, %f
          Return %m1
        }
        function @main: fn() {
        block %entry
          (memory %m0) = Start
          (memory %m1) = Call(signature fn(ptr)) %m0, @apply, @apply
          Return %m1
        }";
    assert_eq!(calls(&after("O0", text), "main", "apply").len(), 1);
}

#[test]
fn an_unused_address_does_not_outlive_its_function() {
    let text = "
        function @helper: fn(), linkage internal, inlining always {
        block %entry
          (memory %m0) = Start
          Return %m0
        }
        function @main: fn() {
        block %entry
          (memory %m0) = Start
          %unused: ptr = SymConst(address @helper)
          Return %m0
        }";
    let program = after("inline-always", text);
    assert_eq!(program.find("helper"), None);
    assert_eq!(firth_analysis::verify_program(&program), Ok(()));
}

#[test]
fn a_function_stays_if_a_global_holds_one_of_its_labels() {
    let text = "
        global @table: ptr, initialiser label [@helper, 0]
        function @helper: fn(), linkage internal, inlining always {
        block %entry
          (memory %m0) = Start
          %label = SymConst(label [@helper, 0])
          (target 0 %jump) = IJmp %label
        block %there <- %jump
          Return %m0
        }";
    let program = after("inline-always", text);
    assert!(program.find("helper").is_some());
    assert_eq!(firth_analysis::verify_program(&program), Ok(()));
}

#[test]
fn a_by_value_argument_is_copied_and_the_stack_is_given_back() {
    let text = format!(
        "global @original: i32, initialiser 40
        function @spoil: fn((type ptr, by_value [i32, 4]), i32) -> i32, {ALWAYS} {{
        block %entry
          (memory %m0, value 0 %copy: ptr, value 1 %n: i32) = Start
          (memory %m1, value 0 %room: ptr) = Alloc(type i32, align 4) %m0, %n
          %m2 = CopyMemory(align 4) %m1, %room, %copy, i32 4
          (memory %m3) = Store(mode i32, align 4) %m2, %copy, i32 0
          (memory %m4, value 0 %old: i32) = Load(mode i32, align 4) %m3, %room
          Return %m4, %old
        }}
        function @main: fn(i32) -> i32 {{
        block %entry
          (memory %m0, value 0 %n: i32) = Start
          (memory %m1, value 0 %a: i32) = Call(signature fn((type ptr, by_value [i32, 4]), i32) -> i32) %m0, @spoil, @original, %n
          (memory %m2, value 0 %b: i32) = Load(mode i32, align 4) %m1, @original
          %sum: i32 = Add %a, %b
          Return %m2, %sum
        }}"
    );
    let program = keeps_results("inline-always", &text, &[(3, 80)]);
    assert_eq!(
        [Opcode::Call, Opcode::StackSave, Opcode::StackRestore].map(|it| count(&program, "main", it)),
        [0, 1, 1]
    );
}

#[test]
fn a_body_that_catches_a_raise_stays_out_of_a_function_with_another_personality() {
    for (personality, calls_left) in [("__gxx_personality_v0", 0), ("__gcc_personality_v0", 1)] {
        let chain = Chain { main: &format!("personality @{personality}"), ..Chain::default() }.text();
        let catcher = catching("catcher", "linkage internal", "leaf", "", 300);
        let text = format!("{FAILING}\n{catcher}{}", chain.replace("@inner, %x", "@catcher, %x"));
        assert_eq!(calls(&after("inline", &text), "main", "catcher").len(), calls_left);
    }
}
