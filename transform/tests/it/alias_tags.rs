//! Tags let a load look past an earlier store, and permit nothing else.

use firth_irgraph::{Graph, Node, Op, Opcode};

use crate::texts::{after, count, graph, keeps_results};

/// Tag 0 and tag 1 are incompatible.
const TAGS: &str = r#"
alias_types [(name "C"), (name "int", members [[0, 0]]), (name "long", members [[0, 0]])]
alias_tags [(base 1, access 1), (base 2, access 2)]
global @cell: i32, initialiser 0
"#;

/// A loop with this body, which takes the memory `%m` to `%end`. `@main` passes it one address twice.
fn looping(body: &str) -> String {
    format!(
        "{TAGS}
        function @f: fn(ptr, ptr, i32) {{
        block %entry
          (memory %m0, value 0 %p: ptr, value 1 %q: ptr, value 2 %n: i32) = Start
          %enter = Jmp
        block %loop <- %enter, %again
          %m: memory = Phi %m0, %end
          %i: i32 = Phi i32 0, %next
          {body}
          %next: i32 = Add %i, i32 1
          %more = Cmp(slt) %next, %n
          (true %again, false %stop) = Cond %more
        block %done <- %stop
          Return %end
        }}
        function @main: fn(i32) -> i32 {{
        block %entry
          (memory %m0, value 0 %n: i32) = Start
          (memory %m1) = Store(mode i32, align 4, tag 1) %m0, @cell, i32 0
          (memory %m2) = Call(signature fn(ptr, ptr, i32)) %m1, @f, @cell, @cell, %n
          (memory %m3, value 0 %x: i32) = Load(mode i32, align 4) %m2, @cell
          Return %m3, %x
        }}"
    )
}

fn stores_in_loop(graph: &Graph) -> usize {
    let header = graph.successors(graph.start_block()).next().unwrap();
    graph.nodes_of([Opcode::Store]).filter(|&store| graph.block_of(store) == header).count()
}

#[test]
fn two_stores_leave_a_loop_in_their_order() {
    let body = "(memory %m1) = Store(mode i32, align 4, tag 0) %m, %p, %i
                (memory %end) = Store(mode i32, align 4, tag 1) %m1, %q, i32 77";
    let program = keeps_results("hoist-accesses", &looping(body), &[(1, 77), (4, 77)]);
    assert_eq!(stores_in_loop(graph(&program, "f")), 0);
}

#[test]
fn a_store_does_not_sink_below_a_conditional_store_of_another_type() {
    let body = "(memory %m1) = Store(mode i32, align 4, tag 0) %m, %p, %i
                %odd: i1 = Trunc %i
                (true %yes, false %no) = Cond %odd
              block %then <- %yes
                (memory %m2) = Store(mode i32, align 4, tag 1) %m1, %q, i32 77
                %onward = Jmp
              block %join <- %onward, %no
                %end: memory = Phi %m2, %m1";
    keeps_results("hoist-accesses", &looping(body), &[(3, 2), (4, 77)]);
}

#[test]
fn the_load_before_a_promoted_store_promises_no_type() {
    let body = "(memory %end) = Store(mode i32, align 4, tag 0) %m, %p, %i";
    let program = keeps_results("hoist-accesses", &looping(body), &[(4, 3)]);
    assert_eq!(load_tags(graph(&program, "f")), [false]);
}

#[test]
fn a_place_that_is_loaded_after_another_types_store_is_still_promoted() {
    let body = "%element = Offset %q, %i
                (memory %m1) = Store(mode i8, align 1, tag 1) %m, %element, i8 0
                (memory %m2, value 0 %old: i32) = Load(mode i32, align 4, tag 0) %m1, %p
                %new: i32 = Add %old, %i
                (memory %end) = Store(mode i32, align 4, tag 0) %m2, %p, %new";
    assert_eq!(stores_in_loop(graph(&after("hoist-accesses", &looping(body)), "f")), 1);
}

/// For each load, whether it has a tag.
fn load_tags(graph: &Graph) -> Vec<bool> {
    let tags = graph.nodes().filter_map(|node| match graph.op(node) {
        Op::Load(access) => Some(access.tag.is_some()),
        _ => None,
    });
    tags.collect()
}

#[test]
fn a_load_that_is_moved_to_where_it_might_not_have_run_loses_its_tag() {
    let body = "%wanted = Cmp(ne) %i, %n
                (true %yes, false %no) = Cond(0.9) %wanted
              block %then <- %yes
                (memory %m1, value 0 %x: i32) = Load(mode i32, align 4, tag 0) %m, @cell
                (memory %m2) = Store(mode i32, align 4, tag 1) %m1, %q, %x
                %onward = Jmp
              block %join <- %onward, %no
                %end: memory = Phi %m2, %m";
    let program = after("forward-loads", &looping(body));
    assert_eq!(load_tags(graph(&program, "f")), [false]);
}

/// Whether the second of two accesses still follows the first after `split-memory`.
fn stay_ordered(first: &str, second: &str) -> bool {
    let text = format!(
        "{TAGS}
        function @f: fn(ptr, ptr) {{
        block %entry
          (memory %m0, value 0 %p: ptr, value 1 %q: ptr) = Start
          (memory %m1) = {first}
          (memory %m2) = {second}
          Return %m2
        }}"
    );
    let program = after("split-memory", &text);
    let graph = graph(&program, "f");
    let accesses: Vec<Node> = graph.nodes_of([Opcode::Load, Opcode::Store]).collect();
    graph.skip_proj(graph.memory_input(accesses[1])) == accesses[0]
}

#[test]
fn split_memory_frees_only_a_load_from_an_earlier_store() {
    let first_store = "Store(mode i32, align 4, tag 0) %m0, %p, i32 1";
    let first_load = "Load(mode i32, align 4, tag 0) %m0, %p";
    let second_store = "Store(mode i32, align 4, tag 1) %m1, %q, i32 2";
    let second_load = "Load(mode i32, align 4, tag 1) %m1, %q";
    assert!(stay_ordered(first_store, second_store));
    assert!(stay_ordered(first_load, second_store));
    assert!(!stay_ordered(first_store, second_load));
}

#[test]
fn a_load_of_another_type_does_not_keep_a_store_alive() {
    for (tag, stores) in [(0, 2), (1, 1)] {
        let text = format!(
            "{TAGS}
            function @f: fn(ptr, ptr) -> i32 {{
            block %entry
              (memory %m0, value 0 %p: ptr, value 1 %q: ptr) = Start
              (memory %m1) = Store(mode i32, align 4, tag 0) %m0, %p, i32 1
              (memory %m2, value 0 %x: i32) = Load(mode i32, align 4, tag {tag}) %m1, %q
              (memory %m3) = Store(mode i32, align 4, tag 0) %m2, %p, i32 2
              Return %m3, %x
            }}"
        );
        assert_eq!(count(&after("dead-stores", &text), "f", Opcode::Store), stores);
    }
}
