use firth_irgraph::{Graph, Opcode};

use crate::{graph, nodes, read};

/// The source name of each node of one operation that has one.
fn names(graph: &Graph, opcode: Opcode) -> Vec<String> {
    nodes(graph, opcode).into_iter().filter_map(|node| Some(graph.source_name(node)?.to_string())).collect()
}

#[test]
fn a_variables_name_goes_before_that_of_a_temporary() {
    let program = read(
        r#"define i32 @f(i32 %n, i1 %0) {
    entry:
        %n.addr = alloca i32
        %"a b" = alloca [4 x i8]
        call i32 @f(ptr %"a b")
        store i32 %n, ptr %n.addr
        br label %loop
    loop:
        %1 = load i32, ptr %n.addr
        %mul = mul i32 %1, %1
        %xor = xor i32 %mul, 5
        store i32 %xor, ptr %n.addr
        br i1 %0, label %loop, label %2
    2:
        ret i32 %mul
    }"#,
    );
    let graph = graph(&program, "f");
    assert_eq!(names(graph, Opcode::Block), ["entry", "loop"]);
    assert_eq!(names(graph, Opcode::Slot), ["a b"]);
    for (opcode, name) in [(Opcode::Proj, "n"), (Opcode::Phi, "n"), (Opcode::Mul, "mul"), (Opcode::Xor, "n")]
    {
        assert_eq!(names(graph, opcode), [name], "{opcode:?}");
    }
}

#[test]
fn debug_information_names_whole_variables() {
    let record = |kind: &str, value: &str, variable: u32, expression: &str| {
        format!("#dbg_{kind}({value}, !{variable}, !DIExpression({expression}), !9)")
    };
    let intrinsic = |kind: &str, value: &str, variable: u32, expression: &str| {
        format!(
            "call void @llvm.dbg.{kind}(metadata {value}, metadata !{variable}, metadata !DIExpression({expression}))"
        )
    };
    for describe in [record, intrinsic] {
        let program = read(&format!(
            "define i32 @f(i32 %0) {{
                %2 = alloca i32\n {}
                %3 = mul i32 %0, %0
                store i32 %3, ptr %2
                %4 = xor i32 %3, 5\n {}
                %5 = sub i32 %4, %0\n {}
                ret i32 %5
            }}
            !1 = !DILocalVariable(name: \"square\")
            !2 = !DILocalVariable(name: \"mixed\")",
            describe("declare", "ptr %2", 1, ""),
            describe("value", "i32 %4", 2, ""),
            describe("value", "i32 %5", 2, "DW_OP_LLVM_fragment, 0, 32"),
        ));
        let found = [Opcode::Mul, Opcode::Xor, Opcode::Sub]
            .map(|opcode| names(graph(&program, "f"), opcode).concat());
        assert_eq!(found, ["square", "mixed", ""]);
    }
}

#[test]
fn an_assignment_record_names_its_slot() {
    let program = read(
        "define void @f(ptr %0) {
            %2 = alloca [8 x i8], !DIAssignID !2
            #dbg_assign(i1 poison, !1, !DIExpression(), !2, ptr %2, !DIExpression(), !3)
            call void @f(ptr %2)
            ret void
        }
        !1 = !DILocalVariable(name: \"buffer\")
        !2 = distinct !DIAssignID()",
    );
    assert_eq!(names(graph(&program, "f"), Opcode::Slot), ["buffer"]);
}
