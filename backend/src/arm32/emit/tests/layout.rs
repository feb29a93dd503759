//! Literal pools, far branches and unwinding, at run time.

use firth_irgraph::{EntityKind, Linkage};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::tools::{Unit, gnu_assemble, inst, ret, run_object, section_bytes, update};
use crate::arm32::emit::{FrameNote, Item, JumpTable};
use crate::arm32::inst::*;
use crate::object::{Format, Unwritable};

const R0: Reg = Reg::core(0);
const R1: Reg = Reg::core(1);
const R2: Reg = Reg::core(2);
const D0: Reg = Reg::double(0);
const PRINT_F: &str =
    "extern \"C\" unsigned f(int); int main() { for (int i = 0; i < 5; i++) printf(\"%u \", f(i)); }";

fn nops(count: usize) -> impl Iterator<Item = Item> {
    std::iter::repeat_n(inst(Kind::Nop), count)
}

fn jump(cond: Condition, label: u32) -> Item {
    Item::Inst(Kind::Branch { target: Label(label) }.when(cond))
}

fn add(operand: Operand2) -> Item {
    update(AluOp::Add, R0, operand)
}

/// Code that adds a mix of literals to `r0`, with this weight for gaps and jumps among them, and their sum.
fn sum_of_literals(runner: &mut TestRunner, gaps: u32) -> (Vec<Item>, u32) {
    let kind = prop_oneof![100 => 0..4, gaps + 1 => Just(4)];
    let value = prop_oneof![any::<u64>(), 0..40u64];
    let steps = prop::collection::vec((kind, value), 4000).new_tree(runner).unwrap().current();
    let (mut items, mut sum) = (Vec::new(), 0u32);
    for (label, (kind, bits)) in (0..).zip(steps) {
        let (low, high) = (bits as u32, (bits >> 32) as u32);
        let mut added = low;
        match kind {
            0 => items.push(inst(Kind::Literal { rd: R1, value: low })),
            1 => items.extend([
                inst(Kind::FloatLiteral { precision: Precision::Single, rd: D0, bits: low.into() }),
                inst(Kind::SingleToCore { rd: R1, rm: D0 }),
            ]),
            2 => {
                // Loads back to back make the pool grow faster than the code.
                let load = |bits| inst(Kind::FloatLiteral { precision: Precision::Double, rd: D0, bits });
                items.extend((0..if low % 64 == 0 { 300 } else { 1 }).rev().map(|step| load(bits ^ step)));
                items
                    .extend([inst(Kind::DoubleToCore { low: R1, high: R2, rm: D0 }), add(Operand2::Reg(R2))]);
                added = low.wrapping_add(high);
            }
            3 => items.extend([
                inst(Kind::LabelAddress { rd: R2, label: Label(label) }),
                inst(Kind::Literal { rd: R1, value: low }),
                Item::Inst(Kind::BranchReg { rm: R2 }.when(if gaps == 0 {
                    Condition::Eq
                } else {
                    Condition::Al
                })),
                Item::Label(Label(label)),
            ]),
            _ => items.extend(nops(low as usize % 1200)),
        }
        if kind < 4 {
            items.push(add(Operand2::Reg(R1)));
            sum = sum.wrapping_add(added);
        }
    }
    items.push(ret());
    (items, sum)
}

#[test]
fn literals_stay_in_reach() {
    let mut runner = TestRunner::deterministic();
    for gaps in [0, 10] {
        let (mut unit, (items, sum)) = (Unit::new(), sum_of_literals(&mut runner, gaps));
        unit.define("f", Linkage::External, items);
        assert_eq!(
            unit.run_with(PRINT_F),
            (0..5).map(|i| format!("{} ", sum.wrapping_add(i))).collect::<String>()
        );
    }
}

#[test]
fn pools_are_shared_and_need_no_branch_after_a_jump() {
    let load = || inst(Kind::Literal { rd: R0, value: 0x1234_5678 });
    let mut items = vec![load(), load(), jump(Condition::Al, 0), Item::Label(Label(0)), load()];
    items.extend(nops(2000).chain([ret()]));
    let mut unit = Unit::new();
    unit.define("f", Linkage::External, items);
    let text = section_bytes(&unit.checked_object(), ".text");
    assert_eq!((text.len() / 4, &text[12..16]), (2006, &[0x78, 0x56, 0x34, 0x12][..]));
}

#[test]
fn far_branches_keep_registers_and_flags() {
    let saved = |last| RegList::from_iter([Reg::core(4), last]);
    let mut items = vec![
        inst(Kind::Push { regs: saved(Reg::LR) }),
        inst(Kind::Literal { rd: R1, value: 1000 }),
        inst(Kind::Compare { op: CompareOp::Cmp, rn: R0, operand: Operand2::Imm(3) }),
        Item::Inst(Kind::JumpTable { index: R0, table: 0 }.when(Condition::Lo)),
        Item::Label(Label(0)),
        add(Operand2::Reg(R1)),
        Item::Inst(Kind::Call { callee: Sym::Runtime("twice") }.when(Condition::Hs)),
        inst(Kind::Pop { regs: saved(Reg::PC) }),
    ];
    items.extend(nops(3000));
    items.extend([Item::Label(Label(1)), add(Operand2::Imm(10)), jump(Condition::Al, 0)]);
    items.extend([Item::Label(Label(2)), jump(Condition::Eq, 0), add(Operand2::Imm(100))]);
    items.extend([
        inst(Kind::Pop { regs: saved(Reg::LR) }),
        inst(Kind::TailCall { callee: Sym::Runtime("twice") }),
    ]);
    let mut unit = Unit::new();
    unit.define("f", Linkage::External, items);
    unit.code[0].jump_tables.push(JumpTable { default: Label(2), targets: [0, 1, 1].map(Label).into() });
    let source = format!("extern \"C\" int twice(int x) {{ return 2 * x; }} {PRINT_F}");
    for reach in [unit.reach, 4096] {
        unit.reach = reach;
        assert_eq!(unit.run_with(&source), "1000 1011 1012 2006 208 ");
    }
    for &word in section_bytes(&unit.checked_object(), ".text").as_chunks().0 {
        let word = i32::from_le_bytes(word);
        assert!(
            word >> 25 & 7 != 5 || word >> 28 == -1 || (word << 8 >> 6).abs() <= 4096,
            "{word:08x} goes too far"
        );
    }
}

#[test]
fn inline_assembly_counts_towards_the_pool_and_needs_an_assembler() {
    let mut items = vec![inst(Kind::Literal { rd: R1, value: 7 })];
    items.extend(std::iter::repeat_n(Item::Assembly("add r0, r0, r1; nop\nnop".into()), 1000));
    items.push(ret());
    let mut unit = Unit::new();
    unit.define("f", Linkage::External, items);
    let object = gnu_assemble(&unit.emit(Format::Assembly).unwrap());
    assert_eq!(run_object(&object, PRINT_F), "7000 7001 7002 7003 7004 ");
    assert_eq!(unit.emit(Format::Object), Err(Unwritable::InlineAssembly("f".into())));
}

#[test]
fn unwinding_tables_are_those_of_the_gnu_assembler() {
    let note = prop_oneof![
        (1..=u16::MAX).prop_map(|bits| FrameNote::SaveCore(RegList(bits & 0x5fff | 0x10 >> (bits % 2)))),
        (1..10u16, any::<bool>())
            .prop_map(|(run, lr)| FrameNote::SaveCore(RegList(((1 << run) - 1) << 4 | u16::from(lr) << 14))),
        (8..12u8, 1..5u8).prop_map(|(first, count)| FrameNote::SaveFloat { first, count }),
        prop_oneof![0..200u32, 0..100_000u32].prop_map(|words| FrameNote::Allocate(4 * words)),
        (0..200u32).prop_map(|words| FrameNote::SetFramePointer { reg: Reg::core(11), offset: 4 * words }),
    ];
    let (prologue, mut runner, mut unit) =
        (prop::collection::vec(note, 0..5), TestRunner::deterministic(), Unit::new());
    for index in 0..1000 {
        let notes = prologue.new_tree(&mut runner).unwrap().current();
        let function =
            unit.define("f", Linkage::External, notes.into_iter().map(Item::Frame).chain([ret()]).collect());
        if let EntityKind::Function(attributes) = &mut unit.program.entity_mut(function).kind {
            attributes.no_unwind = index % 10 == 0;
        }
    }
    assert_eq!(section_bytes(&unit.checked_object(), ".ARM.exidx").len(), 8000);
}

#[test]
fn exceptions_pass_through_frames() {
    let (fp, regs) = (Reg::core(11), RegList::from_iter([4, 11, 14, 7].map(Reg::core)));
    let lower_sp = |bytes| update(AluOp::Sub, Reg::SP, Operand2::Imm(bytes));
    let mut unit = Unit::new();
    let call = |name| inst(Kind::Call { callee: Sym::Runtime(name) });
    let small = RegList::from_iter([Reg::core(4), Reg::LR]);
    let inner =
        vec![inst(Kind::Push { regs: small }), Item::Frame(FrameNote::SaveCore(small)), call("thrower")];
    unit.define("inner", Linkage::External, inner);
    let outer = vec![
        inst(Kind::Push { regs }),
        Item::Frame(FrameNote::SaveCore(regs)),
        inst(Kind::Alu { op: AluOp::Add, set_flags: false, rd: fp, rn: Reg::SP, operand: Operand2::Imm(8) }),
        Item::Frame(FrameNote::SetFramePointer { reg: fp, offset: 8 }),
        inst(Kind::FloatPush { first: 8, count: 2 }),
        Item::Frame(FrameNote::SaveFloat { first: 8, count: 2 }),
        lower_sp(4096),
        Item::Frame(FrameNote::Allocate(4096)),
        lower_sp(64),
        inst(Kind::Movw { rd: Reg::core(7), value: 0 }),
        call("inner"),
    ];
    unit.define("outer", Linkage::External, outer);
    let source = "extern \"C\" void outer(int); extern \"C\" void thrower(int x) { throw x; }
        int main() { volatile int kept = 5; try { outer(37); } catch (int x) { printf(\"%d\", x + kept); } }";
    assert_eq!(unit.run_with(source), "42");
}
