//! Every instruction with operands of every kind: the GNU assembler turns its text into its encoding.

use std::fs;
use std::io::{self, Write};

use firth_corpus::Toolchain;
use firth_irgraph::{Sign, Target};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::object::{Label, Sym};
use crate::x86_64::emit::inline;
use crate::x86_64::inst::*;

/// The machine code that the GNU assembler makes of each line.
fn gnu_assemble(lines: &[String]) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let [source, object] = ["unit.s", "unit.o"].map(|name| folder.path().join(name));
    let labelled = lines.iter().enumerate().map(|(number, line)| format!("line{number}: {line}\n"));
    fs::write(&source, labelled.collect::<String>()).unwrap();
    Toolchain::new(Target::X86_64).assemble(&source, &object).unwrap_or_else(|error| panic!("{error}"));

    let object = fs::read(object).unwrap();
    let file = object::File::parse(object.as_slice()).unwrap();
    let text = file.section_by_name(".text").unwrap().data().unwrap();
    let labels = file.symbols().filter(|symbol| symbol.name().unwrap().starts_with("line"));
    let mut starts: Vec<usize> = labels.map(|symbol| symbol.address() as usize).chain([text.len()]).collect();
    starts.sort();
    assert_eq!(starts.len(), lines.len() + 1);
    starts.windows(2).map(|span| text[span[0]..span[1]].to_vec()).collect()
}

fn assert_gnu_agrees(cases: Vec<(String, Vec<u8>)>) {
    let (lines, ours): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let differences: Vec<String> = (lines.iter().zip(ours).zip(gnu_assemble(&lines)))
        .filter(|((_, ours), theirs)| ours != theirs)
        .map(|((line, ours), theirs)| format!("{line}: ours {ours:02x?}, GNU {theirs:02x?}"))
        .take(20)
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Text in which every place is an undefined symbol, so that its field stays zero.
#[derive(Default)]
struct Line(Vec<u8>);

impl Write for Line {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.0.write(text)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Names for Line {
    fn symbol(&mut self, _: Sym) {
        self.0.extend(b"elsewhere");
    }

    fn function(&mut self, _: Sym) {
        self.0.extend(b"elsewhere@PLT");
    }

    fn label(&mut self, _: Label) {
        unreachable!("jumps are encoded along with their function");
    }

    fn literal(&mut self, _: Literal) {
        self.0.extend(b"elsewhere");
    }

    fn table(&mut self, _: u32) {
        self.0.extend(b"elsewhere");
    }
}

fn check(insts: Vec<Inst>) {
    let case = |inst: Inst| {
        let (mut line, mut bytes) = (Line::default(), Vec::new());
        inst.print(&mut line);
        inst.encode(&mut bytes, &mut Vec::new());
        (String::from_utf8(line.0).unwrap(), bytes)
    };
    assert_gnu_agrees(insts.into_iter().map(case).collect());
}

const SYMBOL: Sym = Sym::Runtime("elsewhere");
const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];
const WHOLE: [Size; 2] = [Size::Long, Size::Quad];

/// Those with a short form, a byte that needs REX, or a number that is special in an address, and some others.
fn general() -> Vec<Operand> {
    [0, 1, 3, 4, 5, 6, 8, 12, 13, 15].map(|number| Reg::new(number).into()).into()
}

fn xmm() -> Vec<Operand> {
    [0, 7, 8, 15].map(|number| Reg::xmm(number).into()).into()
}

fn memory() -> Vec<Operand> {
    let addresses = [
        Address::at(Reg::RSI, 0),
        Address::at(Reg::RSP, 8),
        Address::at(Reg::new(13), -300).indexed(Reg::R9, 2),
        Address::new(Base::Symbol(SYMBOL, Via::Direct), 4),
    ];
    addresses.map(Operand::from).into()
}

fn or_memory(registers: Vec<Operand>) -> Vec<Operand> {
    [registers, memory()].concat()
}

fn immediates(values: &[i64]) -> Vec<Operand> {
    values.iter().map(|&value| value.into()).collect()
}

fn conditions() -> impl Iterator<Item = Condition> {
    let positive = ["o", "b", "e", "be", "s", "p", "l", "le"].map(|name| Condition::of_suffix(name).unwrap());
    positive.into_iter().flat_map(|condition| [condition, condition.inverse()])
}

/// The instruction at each size, with each pair of operands that are not both in memory.
fn forms(op: Op, sizes: &[Size], destinations: &[Operand], sources: &[Operand]) -> Vec<Inst> {
    let mut insts = Vec::new();
    for &size in sizes {
        for &destination in destinations {
            let allowed = sources.iter().filter(|source| !(source.is_memory() && destination.is_memory()));
            insts.extend(allowed.map(|&source| Inst::new(op, size, destination, source)));
        }
    }
    insts
}

#[test]
fn addresses() {
    let mut insts = Vec::new();
    let bases = (0..16).map(|number| Base::Reg(Reg::new(number)));
    for base in bases.chain([Base::None]) {
        for displacement in [0, 1, 127, 128, -128, -129, i32::MIN] {
            let plain = Address::new(base, displacement);
            let indices = (0..16).filter(|&number| Reg::new(number) != Reg::RSP);
            let indexed = indices.map(|number| plain.indexed(Reg::new(number), number as u8 % 4));
            let unindexed = (base != Base::None).then_some(plain);
            insts.extend(indexed.chain(unindexed).map(|address| Inst::lea(Reg::R9, address)));
        }
    }
    let places = [Via::Direct, Via::Got, Via::TlsOffset].map(|via| Base::Symbol(SYMBOL, via));
    for base in places.into_iter().chain([Base::Thread, Base::Table(0)]) {
        insts.push(Inst::mov(Size::Quad, Reg::RCX, Address::new(base, 0)));
    }
    insts.push(Inst::taking(Op::TlsCall, Address::new(Base::Symbol(SYMBOL, Via::TlsDescriptor), 0)));
    check(insts);
}

#[test]
fn integer_instructions() {
    use Op::*;
    let (registers, places, none) = (general(), or_memory(general()), [Operand::None]);
    let constants = immediates(&[0, 1, -1, 127, 128, -128, -129, 0x7fff_ffff]);
    let mut insts = Vec::new();
    for op in [Add, AddWithCarry, Sub, SubWithBorrow, And, Or, Xor, Cmp] {
        insts.extend(forms(op, &Size::ALL, &places, &[places.as_slice(), &constants].concat()));
    }
    insts.extend(forms(Test, &Size::ALL, &places, &[registers.as_slice(), &constants].concat()));
    insts.extend(forms(Mov, &Size::ALL, &places, &places));
    insts.extend(forms(Mov, &Size::ALL, &memory(), &constants));
    insts.extend(forms(Mov, &WHOLE, &registers, &constants));
    insts.extend(forms(Mov, &[Size::Quad], &registers, &immediates(&[1 << 32, i64::MIN])));
    for sign in SIGNS {
        insts.extend(forms(Extend(sign, Size::Byte), &WHOLE, &registers, &places));
        insts.extend(forms(Extend(sign, Size::Word), &WHOLE, &registers, &places));
        insts.extend(forms(MulWide(sign), &WHOLE, &none, &places));
        insts.extend(forms(Div(sign), &WHOLE, &none, &places));
    }
    insts.extend(forms(Extend(Sign::Signed, Size::Long), &[Size::Quad], &registers, &places));
    insts.extend(forms(Extend(Sign::Unsigned, Size::Long), &[Size::Long], &registers, &places));
    for op in [Inc, Dec, Neg, Not] {
        insts.extend(forms(op, &Size::ALL, &places, &none));
    }
    for op in [Shl, Shr, Sar, Rol, Ror] {
        insts.extend(forms(op, &Size::ALL, &places, &[Reg::RCX.into(), 1.into(), 7.into()]));
    }
    for op in [Imul, BitScanReverse, BitScanForward].into_iter().chain(conditions().map(Cmov)) {
        insts.extend(forms(op, &WHOLE, &registers, &places));
    }
    for factor in [3, -128, 128] {
        insts.extend(forms(ImulBy, &WHOLE, &registers, &places).iter().map(|inst| inst.with_third(factor)));
    }
    for op in [ShlDouble, ShrDouble, BitTest] {
        insts.extend(forms(op, &WHOLE, &registers, &registers));
    }
    insts.extend(forms(BitTest, &WHOLE, &registers, &immediates(&[0, 31])));
    insts.extend(forms(Zero, &[Size::Long], &registers, &none));
    insts.extend(forms(ByteSwap, &WHOLE, &registers, &none));
    insts.extend(forms(SignFill, &WHOLE, &none, &none));
    insts.extend(conditions().flat_map(|condition| forms(Set(condition), &[Size::Byte], &places, &none)));
    check(insts);
}

#[test]
fn atomic_and_control_instructions() {
    use Op::*;
    let none = [Operand::None];
    let mut insts = forms(Exchange, &Size::ALL, &memory(), &general());
    for op in [ExchangeAdd, CompareExchange, Add, Or] {
        let plain = forms(op, &Size::ALL, &memory(), &general());
        insts.extend(plain.into_iter().map(|inst| Inst { is_locked: true, ..inst }));
    }
    insts.extend([Fence, Return, Trap, Breakpoint, BranchTarget].map(Inst::bare));
    insts.extend(forms(Prefetch, &[Size::Quad], &none, &memory()));
    insts.extend(forms(Push, &[Size::Quad], &none, &general()));
    insts.extend(forms(Pop, &[Size::Quad], &general(), &none));
    for op in [Call, Jump] {
        let targets = [or_memory(general()), vec![Operand::Function(SYMBOL)]].concat();
        insts.extend(forms(op, &[Size::Quad], &none, &targets));
    }
    for is_untracked in [false, true] {
        insts.extend(forms(JumpThroughTable { table: 0, is_untracked }, &[Size::Quad], &none, &general()));
    }
    check(insts);
}

#[test]
fn float_instructions() {
    use Op::*;
    let (registers, places, none) = (xmm(), or_memory(xmm()), [Operand::None]);
    let sse =
        |op, destinations: &[Operand], sources: &[Operand]| forms(op, &[Size::Long], destinations, sources);
    let mut insts = Vec::new();
    for bytes in [4, 8, 16] {
        insts.extend(sse(MoveFloat(bytes), &registers, &memory()));
        insts.extend(sse(MoveFloat(bytes), &memory(), &registers));
    }
    let mut ops = vec![AndFloat, AndNotFloat, OrFloat, XorFloat, InterleaveSingles, Shuffle];
    for precision in [Precision::Single, Precision::Double] {
        use FloatOp as F;
        ops.extend([F::Add, F::Sub, F::Mul, F::Div, F::Min, F::Max, F::Sqrt].map(|op| Float(op, precision)));
        ops.extend([CompareFloats(precision), FloatMask(precision), ConvertTo(precision)]);
        insts.extend(forms(IntToFloat(precision), &WHOLE, &registers, &or_memory(general())));
        insts.extend(forms(FloatToInt(precision), &WHOLE, &general(), &places));
    }
    insts.extend(ops.into_iter().flat_map(|op| sse(op, &registers, &places)));
    for op in [CopyFloat, JoinHalves].into_iter().chain(conditions().map(CopyFloatIf)) {
        insts.extend(sse(op, &registers, &registers));
    }
    insts.extend(sse(ZeroFloat, &registers, &none));
    insts.extend(forms(ToXmm, &WHOLE, &registers, &general()));
    insts.extend(forms(FromXmm, &WHOLE, &general(), &registers));
    for id in IntrinsicId::all() {
        insts.extend(match id.get().shape {
            Shape::ToInteger => sse(Intrinsic(id), &general(), &registers),
            _ => sse(Intrinsic(id), &registers, &registers),
        });
    }
    check(insts.into_iter().map(|inst| inst.with_third(2)).collect());
}

#[test]
fn x87_instructions() {
    use X87::*;
    let mut insts: Vec<Inst> =
        [Add, Sub, Mul, Div, Sqrt, Compare, Drop].map(|op| Inst::bare(Op::X87(op))).into();
    for place in memory() {
        insts.extend([Load(4), Load(8), Load(10), LoadInteger].map(|op| Inst::taking(Op::X87(op), place)));
        insts.extend(
            [4, 8, 10].map(|bytes| Inst::new(Op::X87(Store(bytes)), Size::Quad, place, Operand::None)),
        );
    }
    check(insts);
}

#[test]
fn simple_inline_assembly_is_assembled() {
    let texts = [
        "  xchgq  %rbx,%rsi\n  cpuid\n  xchgq  %rbx,%rsi",
        ".byte 0x0f, 1, 0xd0 # xgetbv; nop",
        "rdtsc; shl $32, %rdx; or %rdx, %rax",
        "int3; lfence; mfence; nop; pause; rdpmc; rdtscp; sfence; syscall; ud2; xgetbv; rep; nop",
        "lock; xaddl %r8d, 0(%rdi)\n lock cmpxchgb %sil, -4(%r12)\n lock incq (%rsp)",
        "movl $0xffffffff, %eax; addq $-129, 16(%rbp); sbb %cx, %cx; mov (%r13), %r9",
        "rorl %cl, %edx; shrq %cl, %rcx; sarb $1, %dil; mulq %rsi; divl 8(%rax); notw %r10w",
    ];
    let assembled = |text: &str| inline::assemble(text.as_bytes()).unwrap_or_else(|| panic!("{text}"));
    assert_gnu_agrees(texts.map(|text| (text.to_owned(), assembled(text))).into());
}

#[test]
fn other_inline_assembly_is_left_to_an_assembler() {
    let texts = [
        "1: jmp 1b",
        "movl symbol(%rip), %eax",
        "movl %rax, %rbx",
        "mov $1, (%rax)",
        "movl (%rax), (%rbx)",
        "movl (%eax), %ebx",
        "movl (%rax,%rbx), %ebx",
        "movb %ah, %al",
        "addb $256, %al",
        "addq $0x80000000, %rax",
        "addl $010, %eax",
        "addl %eax, $1",
        "shl %ecx, %eax",
        "shl %bl, %eax",
        "inc %eax, %ebx",
        "cpuid %eax",
        "rep movsb",
        ".byte 256",
        ".intel_syntax noprefix",
    ];
    for text in texts {
        assert_eq!(inline::assemble(text.as_bytes()), None, "{text}");
    }
}
