//! Atomic operations, as loops of exclusive loads and stores between barriers.
//!
//! ```text
//!         dmb ish                 (if it releases)
//! retry:  ldrex r0, [address]
//!         adds  r2, r0, operand
//!         strex ip, r2, [address]
//!         cmp   ip, #0
//!         bne   retry
//!         dmb ish                 (if it acquires)
//! ```
//!
//! A spill inside such a loop could make it fail for ever, so allocation sees each as one instruction. It loads
//! the old value into r0 and r1 and builds the new one in r2 and r3, since the doubleword forms need pairs.
//!
//! Only aligned integers and addresses of up to 64 bits get here: [`crate::atomics`] has rewritten the rest.

use firth_irgraph::{Access, MemoryOrder, Node, Sign, Update};

use super::Regs;
use super::Selector;
use super::extension::extend;
use super::output::{Operands, read, written_to};
use crate::arm32::code::Code;
use crate::arm32::inst::{AluOp, Condition, Inst, Kind, Operand2, Reg, Width, compare, mov};
use crate::arm32::registers::set_of;
use crate::finish::{LOOP_END, LOOP_START};
use crate::machine::Effect;

const OLD: [Reg; 2] = [Reg::R0, Reg::R1];
const NEW: [Reg; 2] = [Reg::R2, Reg::R3];
/// Zero if the exclusive store has succeeded.
const STATUS: Reg = Reg::IP;

/// The body of a loop that accesses so many bits at `base`.
struct ExclusiveLoop {
    bits: u16,
    base: Reg,
    body: Vec<Inst>,
}

impl ExclusiveLoop {
    /// Begins with the load of the old value.
    fn new(bits: u16, base: Reg) -> Self {
        let load = match Width::new(bits, Sign::Unsigned) {
            Some(width) => Kind::LoadExclusive { width, rt: OLD[0], base },
            None => Kind::LoadExclusivePair { rt: OLD[0], rt2: OLD[1], base },
        };
        Self { bits, base, body: vec![load.into()] }
    }

    fn push(&mut self, inst: impl Into<Inst>) {
        self.body.push(inst.into());
    }

    /// Ends with the store of the new value, and goes round again if another thread has come between.
    fn store_or_retry(&mut self) {
        let base = self.base;
        self.push(match Width::new(self.bits, Sign::Unsigned) {
            Some(width) => Kind::StoreExclusive { width, status: STATUS, rt: NEW[0], base },
            None => Kind::StoreExclusivePair { status: STATUS, rt: NEW[0], rt2: NEW[1], base },
        });
        self.push(compare(STATUS, Operand2::Imm(0)));
        self.push(Kind::Branch { target: LOOP_START }.when(Condition::Ne));
    }

    fn set_new(&mut self, words: &[Reg], cond: Condition) {
        for (rd, &rm) in NEW.into_iter().zip(words) {
            self.push(mov(rd, Operand2::Reg(rm)).when(cond));
        }
    }

    /// `NEW = left op operand`, with an operation for each word. The flags carry from one to the next.
    fn combine(&mut self, ops: [AluOp; 2], left: [Reg; 2], operand: &[Reg]) {
        for (word, &rm) in operand.iter().enumerate() {
            let operand = Operand2::Reg(rm);
            self.push(Kind::Alu { op: ops[word], set_flags: true, rd: NEW[word], rn: left[word], operand });
        }
    }

    fn compute_new(&mut self, update: Update, operand: &[Reg]) {
        match update {
            Update::Exchange => self.set_new(operand, Condition::Al),
            Update::Add => self.combine([AluOp::Add, AluOp::Adc], OLD, operand),
            Update::Sub => self.combine([AluOp::Sub, AluOp::Sbc], OLD, operand),
            Update::And => self.combine([AluOp::And; 2], OLD, operand),
            Update::Or => self.combine([AluOp::Orr; 2], OLD, operand),
            Update::Xor => self.combine([AluOp::Eor; 2], OLD, operand),
            Update::Nand => {
                self.combine([AluOp::And; 2], OLD, operand);
                for &rd in &NEW[..operand.len()] {
                    self.push(Kind::Move { invert: true, set_flags: false, rd, operand: Operand2::Reg(rd) });
                }
            }
            Update::Min(sign) => self.choose(sign, less(sign), operand),
            Update::Max(sign) => self.choose(sign, less(sign).inverse(), operand),
            other => unreachable!("{other:?} is missing here"),
        }
    }

    /// Keeps the old value if its comparison with the operand meets the condition, and else takes the operand.
    fn choose(&mut self, sign: Sign, keeps_old: Condition, operand: &[Reg]) {
        let mut compared = OLD;
        if self.bits < 32 {
            self.push(extend(NEW[0], OLD[0], self.bits, sign));
            compared = NEW;
        }
        self.combine([AluOp::Sub, AluOp::Sbc], compared, operand);
        self.set_new(&OLD[..operand.len()], keeps_old);
        self.set_new(operand, keeps_old.inverse());
    }
}

fn less(sign: Sign) -> Condition {
    if sign == Sign::Signed { Condition::Lt } else { Condition::Lo }
}

impl Selector<'_> {
    pub(super) fn fence_before(&mut self, order: Option<MemoryOrder>) {
        if matches!(order, Some(MemoryOrder::Release | MemoryOrder::AcquireRelease | MemoryOrder::Sequential))
        {
            self.emit(Kind::Barrier);
        }
    }

    pub(super) fn fence_after(&mut self, order: Option<MemoryOrder>) {
        if matches!(order, Some(MemoryOrder::Acquire | MemoryOrder::AcquireRelease | MemoryOrder::Sequential))
        {
            self.emit(Kind::Barrier);
        }
    }

    /// Only `ldrexd` loads two words indivisibly.
    pub(super) fn load_atomic_pair(&mut self, results: &[Reg], pointer: Node) {
        let mut code = ExclusiveLoop::new(64, self.reg(pointer));
        code.push(Kind::ClearExclusive);
        self.emit_exclusive(code, &[], results);
    }

    /// Selects an `AtomicUpdate`, or a `Store`, which has the same inputs.
    pub(super) fn select_atomic_update(&mut self, node: Node, update: Update, access: Access) {
        let [_memory, pointer, operand] = self.graph.operands(node);
        let sign = if let Update::Min(sign) | Update::Max(sign) = update { sign } else { Sign::Unsigned };
        let mut code = ExclusiveLoop::new(self.bits(operand), self.reg(pointer));
        let operand = self.extended_regs(operand, sign);
        code.compute_new(update, &operand);
        code.store_or_retry();
        self.emit_between_fences(node, access, code, &operand);
    }

    pub(super) fn select_compare_exchange(&mut self, node: Node, access: Access) {
        let [_memory, pointer, expected, replacement] = self.graph.operands(node);
        let mut code = ExclusiveLoop::new(self.bits(expected), self.reg(pointer));
        // A narrow exclusive load extends with zeros.
        let expected = self.extended_regs(expected, Sign::Unsigned);
        let replacement = self.regs(replacement);

        code.push(compare(OLD[0], Operand2::Reg(expected[0])));
        if let Some(&high) = expected.get(1) {
            code.push(compare(OLD[1], Operand2::Reg(high)).when(Condition::Eq));
        }
        code.push(Kind::Branch { target: LOOP_END }.when(Condition::Ne));
        code.set_new(&replacement, Condition::Al);
        code.store_or_retry();

        let inputs: Regs = expected.into_iter().chain(replacement).collect();
        self.emit_between_fences(node, access, code, &inputs);
    }

    fn emit_between_fences(&mut self, node: Node, access: Access, code: ExclusiveLoop, inputs: &[Reg]) {
        let results = self.results(node, access.mode);
        self.fence_before(access.order);
        self.emit_exclusive(code, inputs, &results);
        self.fence_after(access.order);
    }

    fn emit_exclusive(&mut self, code: ExclusiveLoop, inputs: &[Reg], results: &[Reg]) {
        let mut operands: Operands = inputs.iter().copied().map(read).collect();
        operands.push(read(code.base));
        operands.extend(results.iter().zip(OLD).map(|(&result, old)| written_to(result, old)));
        let clobbers = set_of(OLD) | set_of(NEW) | set_of([STATUS]);
        self.emit_code(Code::Loop(code.body), &operands, Effect::Barrier, clobbers);
    }
}
