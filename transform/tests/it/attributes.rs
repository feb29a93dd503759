//! What the source forbids, the passes across calls and on memory do not do. Each test also shows that they do it
//! where the attribute is absent.

use firth_irgraph::{MemoryEffect, Opcode, Program};

use crate::texts::{after, attributes, calls, count, graph, read};

const ACROSS_CALLS: &str =
    "propagate-arguments,propagate-across-calls,infer-effects,dead-code,dead-arguments";

/// A local `@seven` that ignores its argument, and a `@main` that returns what it does.
fn constant_callee(callee: &str, caller: &str, call: &str) -> String {
    format!(
        "function @seven: fn(i32) -> i32, linkage internal{callee} {{
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          %sum: i32 = Add i32 3, i32 4
          Return %m0, %sum
        }}
        function @main: fn(i32) -> i32{caller} {{
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          (memory %m1, value 0 %y: i32) = Call(signature fn(i32) -> i32{call}) %m0, @seven, i32 1
          Return %m1, %y
        }}"
    )
}

fn listing(program: &Program, function: &str) -> String {
    graph(program, function).to_text(program)
}

#[test]
fn a_function_that_is_not_optimised_stays_as_it_is_and_tells_nothing() {
    let passes = format!("{ACROSS_CALLS},find-callees,O2");
    assert_eq!(count(&after(&passes, &constant_callee("", "", "")), "main", Opcode::Call), 0);

    let text = constant_callee(", no_optimise", "", "");
    let program = after(&passes, &text);
    assert_eq!(listing(&program, "seven"), listing(&read(&text), "seven"));
    assert_eq!(attributes(&program, "seven").memory, MemoryEffect::Write);
    assert_eq!(calls(&program, "main", "seven").len(), 1);

    let text = constant_callee("", ", no_optimise", "");
    assert_eq!(listing(&after(&passes, &text), "main"), listing(&read(&text), "main"));
}

#[test]
fn a_function_that_is_not_optimised_is_still_lowered() {
    let text = "function @f: fn(i32) -> i32, no_optimise {
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          (memory %m1, value 0 %y: i32) = Div(unsigned) %m0, %x, i32 10
          Return %m1, %y
        }";
    assert_eq!(count(&after("lower-division", text), "f", Opcode::Div), 0);
}

#[test]
fn a_musttail_call_keeps_its_signature_and_its_return() {
    let text = constant_callee("", "", ", tail, must_tail");
    let program = after(&format!("fold,{ACROSS_CALLS}"), &text);
    let graph = graph(&program, "main");
    let [_memory, returned] = graph.operands(graph.nodes_of([Opcode::Return]).next().unwrap());
    assert_eq!(graph.opcode(graph.skip_proj(returned)), Opcode::Call);
    assert_eq!(program.signature(program.find("seven").unwrap()).parameters.len(), 1);
}

#[test]
fn no_tail_stops_both_jumps_and_loops() {
    for (function, call, is_allowed) in
        [("", "", true), (", no_tail_calls", "", false), ("", ", no_tail", false)]
    {
        let text = constant_callee("", function, call);
        assert_eq!(calls(&after("mark-tail-calls", &text), "main", "seven")[0].tail, is_allowed);
        let recursive = text.replace("@seven, i32 1", "@main, i32 1");
        assert_eq!(calls(&after("tail-recursion", &recursive), "main", "main").is_empty(), is_allowed);
    }
}

/// `@main` calls `strlen` twice on the same argument.
fn measuring(callee: &str, caller: &str, call: &str, argument: &str) -> String {
    format!(
        r#"global @text: [3 x i8], read_only, initialiser bytes "hi\x00"
        function @strlen: fn(ptr) -> i32{callee}
        function @main: fn(ptr) -> i32{caller} {{
        block %entry
          (memory %m0, value 0 %p: ptr) = Start
          (memory %m1, value 0 %a: i32) = Call(signature fn(ptr) -> i32{call}) %m0, @strlen, {argument}
          (memory %m2, value 0 %b: i32) = Call(signature fn(ptr) -> i32{call}) %m1, @strlen, {argument}
          %sum: i32 = Add %a, %b
          Return %m2, %sum
        }}"#
    )
}

#[test]
fn each_way_of_saying_no_builtin_keeps_a_library_call() {
    let cases = [
        ("", "", "", 0),
        ("", r#", no_builtins ["memcpy"]"#, "", 0),
        (", no_builtin", "", "", 2),
        ("", r#", no_builtins ["strlen"]"#, "", 2),
        ("", ", freestanding", "", 2),
        ("", "", ", no_builtin", 2),
    ];
    for (callee, caller, call, left) in cases {
        let program = after("O2", &measuring(callee, caller, call, "@text"));
        assert_eq!(count(&program, "main", Opcode::Call), left, "{callee}{caller}{call}");
    }
}

#[test]
fn no_merge_keeps_a_repeated_call() {
    for (callee, call, left) in [("", "", 1), (", no_merge", "", 2), ("", ", no_merge", 2)] {
        assert_eq!(count(&after("O2", &measuring(callee, "", call, "%p")), "main", Opcode::Call), left);
    }
}

#[test]
fn an_externally_initialised_global_is_loaded() {
    for global in ["linkage internal", "read_only"] {
        for (attribute, loads) in [("", 0), (", externally_initialised", 1)] {
            let text = format!(
                "global @patched: i32, {global}{attribute}, initialiser 1
                function @main: fn() -> i32 {{
                block %entry
                  (memory %m0) = Start
                  (memory %m1, value 0 %x: i32) = Load(mode i32, align 4) %m0, @patched
                  Return %m1, %x
                }}"
            );
            assert_eq!(count(&after("O2", &text), "main", Opcode::Load), loads, "{global}{attribute}");
        }
    }
}

#[test]
fn strict_alignment_merges_only_what_is_aligned() {
    for (attribute, align, stores) in [("", 1, 1), (", strict_align", 1, 2), (", strict_align", 2, 1)] {
        let text = format!(
            "function @main: fn(ptr){attribute} {{
            block %entry
              (memory %m0, value 0 %p: ptr) = Start
              %next = Offset %p, i32 1
              (memory %m1) = Store(mode i8, align {align}) %m0, %p, i8 1
              (memory %m2) = Store(mode i8, align 1) %m1, %next, i8 2
              Return %m2
            }}"
        );
        assert_eq!(count(&after("merge-accesses", &text), "main", Opcode::Store), stores);
    }
}

#[test]
fn a_hook_keeps_its_key_and_the_keys_group() {
    let text = r#"constructors [(function @start, priority 65535, key @shared)]
        global @shared: i32, linkage link_once_odr, comdat "shared", initialiser 0
        global @guard: i32, linkage link_once_odr, comdat "shared", initialiser 0
        global @marker: i32, linkage internal, retained, linker_retained, initialiser 0
        global @unused: i32, linkage link_once_odr, comdat "unused", initialiser 0
        function @start: fn()"#;
    let program = after("dead-entities", text);
    let kept = ["shared", "guard", "marker", "unused"].map(|name| program.find(name).is_some());
    assert_eq!(kept, [true, true, true, false]);
}

#[test]
fn a_debug_trap_is_an_effect() {
    let text = constant_callee(", inlining never", "", "")
        .replace("Return %m0, %sum", "%m1 = DebugTrap %m0\nReturn %m1, %sum");
    let program = after("O2", &text);
    assert_eq!((count(&program, "seven", Opcode::DebugTrap), calls(&program, "main", "seven").len()), (1, 1));
}
