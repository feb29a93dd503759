use firth_irgraph::{MemoryOrder, Mode, Op, Opcode};

use crate::{expression, graph, nodes, ops, plain_options, read, read_with, returned};

/// The number of slots that stay in memory, in a function with `%x = alloca i32`.
fn slots(body: &str) -> usize {
    let program = read(&format!("define void @f(ptr %p) {{\n %x = alloca i32\n {body}\n ret void\n}}"));
    nodes(graph(&program, "f"), Opcode::Slot).len()
}

#[test]
fn slots_that_are_only_accessed_whole_become_variables() {
    for body in [
        "store i32 1, ptr %x\n %v = load i32, ptr %x, align 4",
        "call void @llvm.lifetime.start.p0(ptr nonnull %x)\n call void @llvm.lifetime.end.p0(i64 4, ptr %x)",
        "%c = bitcast i32* %x to i8*\n call void @llvm.lifetime.start.p0i8(i64 4, i8* %c)\n store i32 1, i32* %x",
        "call void @llvm.dbg.declare(metadata i32* %x, metadata !1, metadata !DIExpression())",
        "#dbg_declare(ptr %x, !1, !DIExpression(), !2)",
    ] {
        assert_eq!(slots(body), 0, "{body}");
    }
}

#[test]
fn other_slots_stay_in_memory() {
    for body in [
        "store ptr %x, ptr %p",
        "store ptr %x, ptr %x",
        "store volatile i32 1, ptr %x",
        "%v = load atomic i32, ptr %x acquire, align 4",
        "store i32 1, ptr %x\n %v = load float, ptr %x",
        "%v = load i64, ptr %x",
        "%c = bitcast i32* %x to i8*\n store i8 1, i8* %c",
        "call void @f(ptr %x)",
    ] {
        assert_eq!(slots(body), 1, "{body}");
    }
}

/// What is returned by a function with enough blocks for the reader to look at their dominators.
fn returned_after_many_blocks(body: &str) -> String {
    let chain: String = (0..40).map(|block| format!("b{block}: br label %b{}\n", block + 1)).collect();
    let program = read(&format!(
        "define i32 @f(i1 %c) {{\n %x = alloca i32\n store i32 1, ptr %x\n br label %b0\n {chain} b40: {body}\n}}"
    ));
    let graph = graph(&program, "f");
    expression(graph, returned(graph))
}

#[test]
fn the_last_store_answers_only_the_loads_that_it_dominates() {
    let load = "end: %v = load i32, ptr %x\n ret i32 %v";
    let store = "store i32 2, ptr %x";
    let dominated = format!("{store}\n br i1 %c, label %arm, label %end\n arm: br label %end\n {load}");
    assert_eq!(returned_after_many_blocks(&dominated), "2");
    let on_one_path = format!("br i1 %c, label %arm, label %end\n arm: {store}\n br label %end\n {load}");
    assert_eq!(returned_after_many_blocks(&on_one_path), "Phi[1, 2]");
    let in_an_earlier_round =
        format!("%v = load i32, ptr %x\n {store}\n br i1 %c, label %b40, label %end\n end: ret i32 %v");
    assert_eq!(returned_after_many_blocks(&in_an_earlier_round), "Phi[1, 2]");
}

#[test]
fn a_new_lifetime_forgets_the_old_value() {
    let text = "define i32 @f() {
        %x = alloca i32
        store i32 1, ptr %x
        call void @llvm.lifetime.end.p0(ptr %x)
        call void @llvm.lifetime.start.p0(ptr %x)
        %v = load i32, ptr %x
        ret i32 %v
    }";
    let (promoted, plain) = (read(text), read_with(text, &plain_options()));
    assert_eq!(expression(graph(&promoted, "f"), returned(graph(&promoted, "f"))), "Unknown[]");
    for opcode in [Opcode::Slot, Opcode::LifetimeStart, Opcode::LifetimeEnd, Opcode::Load] {
        assert_eq!(nodes(graph(&plain, "f"), opcode).len(), 1);
    }
}

#[test]
fn only_fixed_allocations_in_the_entry_block_are_slots() {
    let program = read(
        "define void @f(i64 %n) {
        %a = alloca i16, i32 5, align 64
        %b = alloca i8, i64 %n
        br label %next
    next:
        %c = alloca i8
        ret void
    }",
    );
    let [Op::Slot(storage)] = ops(graph(&program, "f"), Opcode::Slot)[..] else { panic!("not one slot") };
    assert_eq!((program.types().layout(storage.ty).unwrap().size, storage.align.bytes()), (10, 64));
    assert_eq!(nodes(graph(&program, "f"), Opcode::Alloc).len(), 2);
}

#[test]
fn accesses_keep_their_attributes() {
    let program = read(
        r#"define void @f(ptr %p, ptr %q) {
        %v = load volatile i32, ptr %p, align 2, !tbaa !0, !dbg !5
        call void @llvm.memmove.p0.p0.i64(ptr align 8 %p, ptr align 4 %q, i64 9, i1 false)
        %c = cmpxchg weak ptr %p, i32 1, i32 2 release acquire, align 4
        %o = atomicrmw fadd ptr %q, float 1.0 syncscope("singlethread") seq_cst
        ret void
    }
    !0 = !{!1, !2, i64 4}
    !1 = !{!"point", !2, i64 0, !2, i64 4}
    !2 = !{!"int", !3, i64 0}
    !3 = !{!"root"}
    !5 = !DILocation(line: 12, column: 3, scope: !6)
    !6 = distinct !DILexicalBlock(scope: !6, file: !90, line: 1)
    !90 = !DIFile(filename: "a \22b\22.c", directory: "/src")"#,
    );
    let graph = graph(&program, "f");
    let Op::Load(access) = ops(graph, Opcode::Load)[0] else { unreachable!() };
    assert!(access.volatile && access.align.bytes() == 2);
    let tag = program.alias_types.tags()[access.tag.unwrap().index()];
    let base = &program.alias_types.types()[tag.base.index()];
    assert_eq!((base.name.to_string(), base.members[1]), ("point".into(), (tag.offset, tag.access)));
    let location = graph.location(nodes(graph, Opcode::Load)[0]).unwrap();
    assert_eq!((location.line(), location.column()), (12, 3));
    assert_eq!(program.source_files()[location.file().index()].to_string(), "/src/a \"b\".c");

    let Op::CopyMemory(copy) = ops(graph, Opcode::CopyMemory)[0] else { unreachable!() };
    assert!(copy.may_overlap && !copy.volatile && copy.align.bytes() == 4);
    let [Op::CompareExchange(plain), Op::CompareExchange(looped)] = ops(graph, Opcode::CompareExchange)[..]
    else {
        panic!("not two exchanges")
    };
    assert_eq!([plain.order, looped.order], [MemoryOrder::AcquireRelease, MemoryOrder::Sequential].map(Some));
}

#[test]
fn atomic_floats_are_accessed_as_integers() {
    let program = read(
        "define double @f(ptr %p, double %x) {
        %a = load atomic double, ptr %p acquire, align 8
        store atomic double %a, ptr %p release, align 8
        %b = atomicrmw xchg ptr %p, double %x seq_cst, align 8
        ret double %b
    }",
    );
    let graph = graph(&program, "f");
    let accesses = graph.nodes().filter_map(|node| match graph.op(node) {
        Op::Load(access) | Op::Store(access) => Some(access.mode),
        Op::AtomicUpdate(atomic) => Some(atomic.access.mode),
        _ => None,
    });
    assert_eq!(accesses.collect::<Vec<_>>(), [Mode::I64; 3]);
    assert_eq!(expression(graph, returned(graph)), "Bitcast[Value(0)]");
}

#[test]
fn a_lifetime_that_starts_at_either_of_two_slots_leaves_no_markers() {
    let program = read(
        "define void @f(i1 %c) {
        %a = alloca i32
        %b = alloca i32
        %either = select i1 %c, ptr %a, ptr %b
        call void @llvm.lifetime.end.p0(i64 4, ptr %a)
        call void @llvm.lifetime.start.p0(i64 4, ptr %either)
        store i32 1, ptr %either
        ret void
    }",
    );
    assert_eq!(nodes(graph(&program, "f"), Opcode::LifetimeEnd), []);
}

#[test]
fn null_may_have_the_largest_alignment_of_llvm() {
    let program = read("define void @f() {\n store i8 0, ptr null, align 4294967296\n ret void\n}");
    let [Op::Store(access)] = ops(graph(&program, "f"), Opcode::Store)[..] else { panic!("not one store") };
    assert_eq!(access.align.bytes(), 1 << 31);
}
