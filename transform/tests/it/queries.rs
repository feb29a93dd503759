//! The answers to `ObjectSize` and `IsConstant`, and the checks of `_FORTIFY_SOURCE` that they remove.

use firth_irgraph::Opcode;

use crate::texts::{after, calls, count, graph, result};

/// A `@main` that returns the size which this query gives for `%p`. The code takes the memory `%m0` to `%m`.
fn asking(query: &str, code: &str) -> String {
    format!(
        "global @defined: [20 x i8], initialiser zero
        global @declared: [20 x i8]
        global @weak: [20 x i8], linkage weak, initialiser zero
        function @calloc: fn(i32, i32) -> ptr
        function @main: fn(i32) -> i32 {{
        block %entry
          (memory %m0, value 0 %n: i32) = Start
          %slot = Slot(type [8 x i8], align 1)
          %odd: i1 = Trunc %n
          (memory %m) = Load(mode i8, align 1, volatile) %m0, @defined
          {code}
          %size: i32 = ObjectSize{query} %p
          Return %m, %size
        }}"
    )
}

/// The constant that `@main` returns after `answer-queries`.
fn constant_answer(text: &str) -> i64 {
    let program = after("answer-queries", text);
    let graph = graph(&program, "main");
    let [_memory, size] = graph.operands(graph.nodes_of([Opcode::Return]).next().unwrap());
    graph.as_i64(size).expect("the answer is a constant")
}

#[test]
fn sizes_are_bounded_from_both_sides() {
    let stepping = "%enter = Jmp
        block %loop <- %enter, %again
          %p: ptr = Phi @defined, %next
          %next = Offset %p, i32 1
          (true %again, false %stop) = Cond %odd
        block %done <- %stop";
    let cases = [
        ("%p = Offset %slot, i32 3", 5, 5),
        ("%p = Offset %slot, i32 9", 0, 0),
        ("%p = Offset %slot, i32 -1", 0, 0),
        ("%p = Offset %slot, %n", 0, 8),
        ("%p = Offset @defined, i32 4", 16, 16),
        ("%p = Offset @declared, i32 4", 0, -1),
        ("%p = Offset @weak, i32 4", 0, -1),
        ("%p = IntToPtr %n", 0, -1),
        ("%either: ptr = Mux %odd, %slot, @defined\n%p = Offset %either, i32 2", 6, 18),
        ("%a = Offset %slot, i32 2\n%b = Offset %slot, i32 5\n%p: ptr = Mux %odd, %a, %b", 3, 6),
        ("%p: ptr = Mux %odd, %slot, @declared", 0, -1),
        (stepping, 0, 20),
    ];
    for (code, least, most) in cases {
        assert_eq!(constant_answer(&asking("(minimum)", code)), least, "{code}");
        assert_eq!(constant_answer(&asking("", code)), most, "{code}");
    }
}

/// The same program, with an allocation in place of the volatile load.
fn allocating(query: &str, allocation: &str) -> String {
    let text = asking(query, "%p = Offset %start, i32 6");
    text.replace(
        "(memory %m) = Load(mode i8, align 1, volatile) %m0, @defined",
        &format!("(memory %m, value 0 %start: ptr) = {allocation}"),
    )
}

#[test]
fn an_allocation_has_the_size_that_was_asked_for() {
    let calloc = |rules: &str, count: &str| {
        allocating("", &format!("Call(signature fn(i32, i32) -> ptr{rules}) %m0, @calloc, {count}, i32 10"))
    };
    assert_eq!(constant_answer(&calloc("", "i32 3")), 24);
    assert_eq!(constant_answer(&calloc("", "%n")), -1);
    assert_eq!(constant_answer(&calloc(", no_builtin", "i32 3")), -1);
}

#[test]
fn a_dynamic_query_is_answered_at_run_time() {
    let program = after("answer-queries", &allocating("(dynamic)", "Alloc(type i32, align 4) %m0, %n"));
    assert_eq!([1, 2, 5].map(|count| result(&program, "main", &[count])), [0, 2, 14]);
}

/// `@checked` calls `@forbidden` if its argument is known to be above 8.
fn guarded_call(argument: &str) -> String {
    format!(
        r#"function @forbidden: fn(), diagnostic error "too large"
        function @checked: fn(i32), linkage link_once_odr {{
        block %entry
          (memory %m0, value 0 %size: i32) = Start
          %known = IsConstant %size
          %large = Cmp(ugt) %size, i32 8
          %both: i1 = And %known, %large
          (true %yes, false %no) = Cond %both
        block %bad <- %yes
          (memory %m1) = Call(signature fn()) %m0, @forbidden
          Return %m1
        block %fine <- %no
          Return %m0
        }}
        function @main: fn(i32) {{
        block %entry
          (memory %m0, value 0 %n: i32) = Start
          (memory %m1) = Call(signature fn(i32)) %m0, @checked, {argument}
          Return %m1
        }}"#
    )
}

#[test]
fn is_constant_is_decided_after_inlining() {
    for (argument, left) in [("i32 9", 1), ("i32 8", 0), ("%n", 0)] {
        let program = after("O2", &guarded_call(argument));
        assert_eq!(calls(&program, "main", "forbidden").len(), left, "{argument}");
        assert_eq!(count(&program, "main", Opcode::Call), left, "{argument}");
    }
}

/// Whether a call of `__NAME_chk` with these further arguments is still one after `-O1`.
fn stays_checked(name: &str, signature: &str, arguments: &str) -> bool {
    let text = format!(
        r#"global @five: [6 x i8], read_only, initialiser bytes "12345\x00"
        function @__{name}_chk: fn{signature}
        function @main: fn(ptr, ptr, i32) {{
        block %entry
          (memory %m0, value 0 %to: ptr, value 1 %from: ptr, value 2 %n: i32) = Start
          (memory %m1) = Call(signature fn{signature}) %m0, @__{name}_chk, %to, {arguments}
          Return %m1
        }}"#
    );
    let program = after("O1", &text);
    let checks = calls(&program, "main", &format!("__{name}_chk")).len();
    assert_eq!(checks + calls(&program, "main", name).len(), 1);
    checks == 1
}

#[test]
fn a_check_goes_only_if_it_cannot_fail() {
    for (arguments, stays) in [
        ("i32 8, i32 8", false),
        ("i32 9, i32 8", true),
        ("%n, i32 8", true),
        ("%n, i32 -1", false),
        ("%n, %n", false),
    ] {
        assert_eq!(
            stays_checked("memcpy", "(ptr, ptr, i32, i32) -> ptr", &format!("%from, {arguments}")),
            stays
        );
    }
    for (arguments, stays) in [("@five, i32 6", false), ("@five, i32 5", true), ("%from, i32 6", true)] {
        assert_eq!(stays_checked("strcpy", "(ptr, ptr, i32) -> ptr", arguments), stays);
    }
    for (flag, stays) in [(0, false), (1, true)] {
        let arguments = format!("i32 4, i32 {flag}, i32 8, %from");
        assert_eq!(stays_checked("snprintf", "(ptr, i32, i32, i32, ptr, ...) -> i32", &arguments), stays);
    }
}
