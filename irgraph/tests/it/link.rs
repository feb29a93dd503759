//! The rules of linking. Each test gives modules, and the one module that they must come to.

use firth_irgraph::{ConstantKind, LinkError, Linkage, Mode, Program, Scalar};

fn read(text: &str) -> Program {
    Program::from_text("module", &format!("firth 1\n{text}")).unwrap_or_else(|error| panic!("{error}"))
}

fn link(modules: &[&str]) -> Result<Program, LinkError> {
    Program::link(["a.fir", "b.fir", "c.fir"].into_iter().zip(modules.iter().map(|text| read(text))))
}

#[track_caller]
fn gives(modules: &[&str], expected: &str) {
    let (linked, expected) = (link(modules).unwrap().to_text(), read(expected).to_text());
    assert!(linked == expected, "{linked}\nis not\n{expected}");
}

#[track_caller]
fn gives_in_either_order(first: &str, second: &str, expected: &str) {
    gives(&[first, second], expected);
    gives(&[second, first], expected);
}

#[track_caller]
fn refuses(modules: &[&str], message: &str) {
    assert_eq!(link(modules).unwrap_err().to_string(), message);
}

/// A function `@NAME` with these attributes, which runs these lines and returns `value`.
fn function(name: &str, attributes: &str, lines: &str, value: &str) -> String {
    format!(
        "function @{name}: fn() -> ptr{attributes} {{\nblock %b\n(memory %m) = Start\n{lines}\nReturn %m, {value}\n}}\n"
    )
}

fn variable(linkage: &str, value: u32) -> String {
    format!("global @x: i32, linkage {linkage}, initialiser {value}\n")
}

#[test]
fn a_declaration_meets_its_definition() {
    let defined = function("f", ", no_unwind", "", "@f");
    gives_in_either_order("function @f: fn()", &defined, &defined);
    gives_in_either_order("global @f: [0 x i8]", &defined, &defined);
    gives_in_either_order("global @f: i8", "function @f: fn()", "function @f: fn()");
}

#[test]
fn a_call_keeps_its_own_signature() {
    let call = "(memory %n, value 0 %r: i32) = Call(signature fn(i32) -> i32) %m, @f, i32 1";
    let (caller, callee) = (function("g", "", call, "@g"), function("f", "", "", "@f"));
    gives(&[&format!("function @f: fn(i32) -> i32\n{caller}"), &callee], &format!("{callee}{caller}"));
}

#[test]
fn known_callees_are_forgotten() {
    let caller = |more| function("g", "", &format!("(memory %n) = Call(signature fn(){more}) %m, @g"), "@g");
    gives(&[&caller(", callees [@g]"), ""], &caller(""));
}

#[test]
fn local_names_yield_on_a_clash() {
    let module =
        |name: &str, linkage| format!("global @{name}: ptr, linkage {linkage}, initialiser @{name}\n");
    gives(
        &[&module("x", "internal"), &module("x", "private"), &(module("x", "external") + "global @x.1: i8")],
        &[
            module("x.2", "internal"),
            module("x.3", "private"),
            module("x", "external"),
            "global @x.1: i8".into(),
        ]
        .concat(),
    );
    gives(&[&module("x", "internal"), "global @x: i8"], &(module("x.1", "internal") + "global @x: i8"));
    gives(&[&module("x", "internal"), ""], &module("x", "internal"));
}

#[test]
fn weaker_definitions_yield() {
    for order in ["available_externally link_once common external", "available_externally weak_odr external"]
    {
        let order: Vec<&str> = order.split(' ').collect();
        for (position, weaker) in order.iter().enumerate() {
            gives_in_either_order("global @x: i32", &variable(weaker, 0), &variable(weaker, 0));
            for stronger in &order[position + 1..] {
                gives_in_either_order(&variable(weaker, 1), &variable(stronger, 0), &variable(stronger, 0));
            }
        }
    }
    gives(&[&variable("weak", 1), &variable("weak", 2)], &variable("weak", 1));
    gives(&[&variable("link_once", 1), &variable("link_once", 2)], &variable("link_once", 1));
}

#[test]
fn a_definition_that_one_module_promises_is_not_discardable() {
    gives(&[&variable("link_once_odr", 1), &variable("weak_odr", 1)], &variable("weak_odr", 1));
}

#[test]
fn a_reference_is_weak_only_if_all_are() {
    let (weak, strong) = ("global @x: i32, linkage weak", "global @x: i32");
    gives_in_either_order(weak, strong, strong);
    gives(&[weak, weak], weak);
}

#[test]
fn the_largest_common_wins_with_the_strictest_alignment() {
    let common = |ty: &str| format!("global @x: {ty}, linkage common, initialiser zero");
    gives_in_either_order(&common("[1 x i64]"), &common("[9 x i8]"), &common("[9 x i8], align 8"));
}

#[test]
fn visibility_is_the_strictest() {
    let x = |visibility: &str| format!("global @x: i32, visibility {visibility}");
    gives_in_either_order(
        &x("hidden"),
        &x("protected, initialiser 1"),
        &x("hidden, dso_local, initialiser 1"),
    );
    gives_in_either_order(
        &x("default, unnamed_address"),
        &x("protected, retained"),
        &x("protected, dso_local, retained"),
    );
}

#[test]
fn one_whole_group_is_kept_with_its_constructor() {
    let group = |value| {
        format!(
            "constructors [(function @init, priority {value})]
            global @x: i32, comdat \"x\", initialiser {value}\n{}",
            function("init", ", linkage internal, comdat \"x\"", "", "@x")
        )
    };
    let second = group(2) + "global @extra: i32, linkage link_once, comdat \"x\", initialiser 2";
    gives(&[&group(1), &second], &(group(1) + "global @extra: i32"));
}

#[test]
fn an_alias_defines_its_name_and_keeps_the_bytes_that_it_stood_for() {
    let aliased = variable("weak", 1) + "alias @y: i32, target @x\n";
    gives(&[&aliased, "global @y: i32"], &aliased);
    gives(
        &[&aliased, &variable("external", 2)],
        &(variable("external", 2)
            + "alias @y: i32, target @x.1\nglobal @x.1: i32, linkage internal, dso_local, initialiser 1"),
    );
    let [winner, loser] = [("external", "@y"), ("weak", "@f")]
        .map(|(linkage, value)| function("f", &format!(", linkage {linkage}"), "", value));
    gives(
        &[&(winner.clone() + "function @y: fn()"), &(loser + "alias @y: fn(), target @f")],
        &(winner
            + "alias @y: fn(), target @f.1\n"
            + &function("f.1", ", linkage internal, dso_local", "", "@f")),
    );
}

#[test]
fn no_label_of_a_replaced_body_remains() {
    let (strong, weak) = (function("f", "", "", "@f"), function("f", ", linkage weak", "", "@f"));
    let table = "global @table: ptr, linkage internal, initialiser";
    gives(&[&strong, &format!("{weak}{table} label [@f, 3]")], &format!("{strong}{table} @f"));
}

#[test]
fn the_lists_of_the_modules_carry_over() {
    let body = |name: &str, file, tag| {
        let load = format!("(memory %n) = Load(mode i32, align 4, tag {tag}) %m, @{name} at [{file}, 2, 3]");
        function(name, &format!(", location [{file}, 1, 1]"), &load, &format!("@{name}"))
    };
    let module = |name: &str| {
        format!(
            "source_name \"{name}.c\"\nsource_files [\"shared.h\", \"{name}.c\"]\nassembly [\"{name}:\"]
            alias_types [(name \"char\"), (name \"{name}\", members [[0, 0]])]
            alias_tags [(base 1, access 1)]
            constructors [(function @{name}, priority 1)]\ndestructors [(function @{name}, priority 2)]\n{}",
            body(name, 1, 0)
        )
    };
    let lists = r#"source_name "f.c"
        source_files ["shared.h", "f.c", "g.c"]
        assembly ["f:", "g:"]
        alias_types [(name "char"), (name "f", members [[0, 0]]), (name "g", members [[0, 0]])]
        alias_tags [(base 1, access 1), (base 2, access 2)]
        constructors [(function @f, priority 1), (function @g, priority 1)]
        destructors [(function @f, priority 2), (function @g, priority 2)]
        "#;
    gives(&[&module("f"), &module("g")], &[lists, &body("f", 1, 0), &body("g", 2, 1)].concat());
}

#[test]
fn named_types_meet_if_they_agree() {
    let list = "type $list: struct [i32, pointer $list]\n";
    gives(
        &[
            "type $list: opaque\nglobal @a: [2 x $list]",
            &format!("{list}type $s: struct [i8]\nglobal @b: $list, initialiser [1, @b]\nglobal @c: $s"),
            &format!("{list}type $s: struct [i16]\nglobal @d: $list\nglobal @e: $s"),
        ],
        &format!(
            "{list}type $s: struct [i8]\ntype $t: struct [i16], true_name \"s\"\nglobal @a: [2 x $list]
            global @b: $list, initialiser [1, @b]\nglobal @c: $s\nglobal @d: $list\nglobal @e: $t"
        ),
    );
}

#[test]
fn a_class_that_two_modules_define_is_one_with_its_members() {
    let base = |method: &str| {
        format!(
            "type $A: class (fields [i32])\nfield @A.x: i32, owner $A, position 1
            method @A.get: fn(ptr), owner $A{method}\nfunction @get: fn(ptr)\n"
        )
    };
    let derived = "type $B: class (superclass $A)\nmethod @B.get: fn(ptr), owner $B, overrides [@A.get]
        global @tag: ptr, initialiser tag $A\n";
    let implemented = base(", implementation @get");
    gives_in_either_order(&(base("") + derived), &implemented, &(implemented.clone() + derived));
}

#[test]
fn conflicts_name_both_files() {
    let strong = variable("external", 1);
    refuses(&[&strong, &variable("weak", 1), &strong], "`x` is defined in both a.fir and c.fir");
    refuses(&[&strong, "global @x: i32, thread_local"], "`x` is thread-local in b.fir, but not in a.fir");
    refuses(
        &["type $A: class (fields [i32])", "type $A: class (fields [i8])"],
        "the class `A` differs between a.fir and b.fir",
    );
    refuses(
        &["", "data_layout (pointer_bits 64, max_align 8)"],
        "a.fir and b.fir have different data layouts",
    );
    refuses(
        &["type $a: struct [$b]\ntype $b: opaque", "type $b: struct [$a]\ntype $a: opaque"],
        "the files' types do not fit together: the type contains itself",
    );
}

#[test]
fn a_constructor_goes_with_the_definition_that_it_initialises() {
    let module = |constructor: &str| {
        format!(
            "constructors [(function @{constructor}, priority 1, key @x)]\n{}function @{constructor}: fn()\n",
            variable("link_once_odr", 0)
        )
    };
    let linked = link(&[&module("first"), &module("second")]).unwrap();
    let [hook] = linked.constructors[..] else { panic!("{:?}", linked.constructors) };
    assert_eq!((Some(hook.function), hook.key), (linked.find("first"), linked.find("x")));
}

#[test]
fn modules_for_different_abis_are_refused() {
    refuses(&["target x86_64", "target aarch64"], "a.fir is for x86-64, but b.fir is for aarch64");
    refuses(&["", "wchar_size 4", "wchar_size 2"], "`wchar_t` has 4 bytes in b.fir, but 2 in c.fir");
    refuses(
        &["min_enum_size 1", "min_enum_size 4"],
        "the smallest enum has 1 bytes in a.fir, but 4 in b.fir",
    );
}

#[test]
fn layouts_may_differ_in_types_that_one_side_does_not_use() {
    let old = "target x86_64\ndata_layout (pointer_bits 64, max_align 8, quad_vector_align 16)\n";
    let wide = "target x86_64\nglobal @wide: i128\n";
    gives_in_either_order(old, wide, wide);
    refuses(&[&format!("{old}global @other: i128"), wide], "a.fir and b.fir have different data layouts");
}

#[test]
fn a_flag_keeps_the_lowest_level_that_a_module_has() {
    let executable = r#"target_flags [["PIC Level", 2], ["PIE Level", 2]]"#;
    let library = r#"target_flags [["PIC Level", 1]]"#;
    gives_in_either_order(executable, library, library);
}

#[test]
fn a_name_in_assembly_keeps_its_meaning_or_is_refused() {
    let module = |value: i64, linkage, assembly: &str| {
        let mut program = read(&format!("global @count: i32, initialiser {value}"));
        let count = program.find("count").unwrap();
        program.entity_mut(count).linkage = linkage;
        program.assembly.push(assembly.into());
        program
    };
    let value_of_count = |modules: [Program; 2]| {
        let linked =
            Program::link(["a.fir", "b.fir"].into_iter().zip(modules)).map_err(|error| error.to_string())?;
        let value = linked.entity(linked.find("count").unwrap()).as_global().unwrap().initialiser.unwrap();
        Ok::<_, String>(linked.constants().kind(value).clone())
    };
    let int = |value| Ok(ConstantKind::Scalar(Scalar::int(Mode::I32, value)));
    let (internal, uses) = (Linkage::Internal, ".word count");
    assert_eq!(value_of_count([module(1, internal, ""), module(2, internal, uses)]), int(2));
    assert_eq!(value_of_count([module(1, internal, ""), module(2, internal, "count r0")]), int(1));
    for other in [module(1, Linkage::External, ""), module(1, internal, uses)] {
        assert!(
            value_of_count([module(2, internal, uses), other]).unwrap_err().starts_with("assembly in a.fir")
        );
    }
}
