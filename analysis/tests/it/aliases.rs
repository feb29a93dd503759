//! Which questions use alias tags, and what linking does to tags.

use firth_analysis::{Aliases, Analyses, Footprint, LoadedBytes, tags_are_compatible};
use firth_irgraph::{AliasTag, Op, Opcode, Program};

fn read(text: &str) -> Program {
    Program::from_text("test.fir", &format!("firth 2\n{text}")).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn only_the_question_with_a_direction_uses_tags() {
    let program = read(
        r#"alias_types [(name "C"), (name "int", members [[0, 0]]), (name "long", members [[0, 0]])]
        alias_tags [(base 1, access 1), (base 2, access 2)]
        function @f: fn(ptr, ptr) {
        block %entry
          (memory %m0, value 0 %p: ptr, value 1 %q: ptr) = Start
          (memory %m1) = Store(mode i32, align 4, tag 0) %m0, %p, i32 1
          (memory %m2) = Load(mode i32, align 4, tag 1) %m1, %q
          Return %m2
        }"#,
    );
    let graph = program.graphs().iter().next().unwrap();
    let [store, load] = [Opcode::Store, Opcode::Load].map(|it| graph.nodes_of([it]).next().unwrap());
    let [stored, loaded] = [store, load].map(|access| Footprint::of(&program, graph, access).unwrap());
    let aliases = Analyses::default().get::<Aliases>(&program, graph);
    assert!(aliases.may_alias(&program, graph, &stored, &loaded));
    assert!(aliases.may_write(&program, graph, store, &loaded));
    assert!(aliases.may_read(&program, graph, load, &stored));
    assert!(!aliases.may_clobber(&program, graph, store, &LoadedBytes::of(&program, graph, load).unwrap()));
    assert_eq!(LoadedBytes::of(&program, graph, store), None);
}

/// The types that every module here begins with: 1 is `char`, 2 is `int`, 3 is `float` and 4 is any pointer.
const COMMON: &str = r#"(name "char", members [[0, 0]]), (name "int", members [[0, 1]]),
    (name "float", members [[0, 1]]), (name "any pointer", members [[0, 1]])"#;

/// The types of a module beyond the common ones, and the tag of its one access.
struct Side<'a> {
    language: &'a str,
    types: &'a str,
    tag: &'a str,
}

fn c<'a>(types: &'a str, tag: &'a str) -> Side<'a> {
    Side { language: "C", types, tag }
}

fn module(function: &str, Side { language, types, tag }: &Side) -> Program {
    read(&format!(
        r#"alias_types [(name "{language}"), {COMMON}, {types}]
        alias_tags [({tag})]
        function @{function}: fn(ptr) {{
        block %entry
          (memory %m0, value 0 %p: ptr) = Start
          (memory %m1) = Load(mode i32, align 4, tag 0) %m0, %p
          Return %m1
        }}"#
    ))
}

fn tag_in(program: &Program, function: &str) -> AliasTag {
    let graph = program.graph(program.find(function).unwrap()).unwrap();
    let tag = graph.nodes().find_map(|node| match graph.op(node) {
        Op::Load(access) => access.tag,
        _ => None,
    });
    tag.unwrap()
}

/// Whether the two accesses are compatible after linking, which must not depend on the order of the modules.
fn compatible_when_linked(one: Side, other: Side) -> bool {
    let [forwards, backwards] = [[&one, &other], [&other, &one]].map(|[first, second]| {
        let program = Program::link([("a", module("a", first)), ("b", module("b", second))]).unwrap();
        tags_are_compatible(&program.alias_types, tag_in(&program, "a"), tag_in(&program, "b"))
    });
    assert_eq!(forwards, backwards);
    forwards
}

/// `struct S { int a; int *p; }` as type 5, without kinds of pointer.
const OLD: &str = r#"(name "S", members [[0, 2], [4, 4]])"#;
/// The same as type 6, with `int *` as type 5.
const NEW: &str = r#"(name "p1 int", members [[0, 4]]), (name "S", members [[0, 2], [4, 5]])"#;

#[test]
fn two_descriptions_of_one_struct_may_alias() {
    assert!(compatible_when_linked(c(OLD, "base 5, access 2"), c(NEW, "base 6, access 2")));
    assert!(compatible_when_linked(
        c(OLD, "base 5, access 4, offset 4"),
        c(NEW, "base 6, access 5, offset 4")
    ));
    // An `int` is still no `float`.
    assert!(!compatible_when_linked(c(OLD, "base 5, access 2"), c(NEW, "base 3, access 3")));
}

#[test]
fn a_struct_that_holds_a_disputed_one_reaches_its_fields() {
    let outer = format!(r#"{OLD}, (name "Outer", members [[0, 3], [4, 5]])"#);
    assert!(compatible_when_linked(c(&outer, "base 6, access 2, offset 4"), c(NEW, "base 6, access 2")));
}

#[test]
fn a_field_may_be_of_a_kind_that_only_the_other_module_knows() {
    let only_pointer = r#"(name "p1 int", members [[0, 4]])"#;
    assert!(compatible_when_linked(
        c(OLD, "base 5, access 4, offset 4"),
        c(only_pointer, "base 5, access 5")
    ));
}

#[test]
fn one_scalar_with_two_parents_may_alias() {
    let direct = r#"(name "p2 int", members [[0, 4]])"#;
    let indirect = r#"(name "any p2 pointer", members [[0, 4]]), (name "p2 int", members [[0, 5]])"#;
    assert!(compatible_when_linked(c(direct, "base 5, access 5"), c(indirect, "base 6, access 6")));
}

#[test]
fn languages_say_nothing_of_each_other() {
    let cxx = Side { language: "C++", types: OLD, tag: "base 3, access 3" };
    assert!(compatible_when_linked(c(OLD, "base 5, access 2"), cxx));
}

#[test]
fn modules_that_agree_keep_their_fields_apart() {
    let point = r#"(name "point", members [[0, 2], [4, 2]])"#;
    assert!(!compatible_when_linked(c(point, "base 5, access 2"), c(point, "base 5, access 2, offset 4")));
}
