//! Merging neighbouring instructions once their registers are known.
//!
//! Each rewrite looks back from one instruction over a few earlier ones of its block, so the work is linear.

use super::Block;
use crate::arm32::code::Exit;
use crate::arm32::emit::Item;
use crate::arm32::inst::{AluOp, CompareOp, Condition, Indexing, Inst, Kind, Offset, Operand2, Reg, Role};

/// How many items back a rewrite looks.
const WINDOW: usize = 16;

/// The registers that an instruction reads and those that it writes, with a bit for each.
#[derive(Clone, Copy, Default)]
struct Touched {
    read: u32,
    written: u32,
}

impl Touched {
    fn by(mut inst: Inst) -> Self {
        let mut touched = Self::default();
        inst.visit_regs(|reg, role| {
            touched.read |= u32::from(role != Role::Def) << reg.0;
            touched.written |= u32::from(role != Role::Use) << reg.0;
        });
        touched
    }

    fn writes(self, reg: Reg) -> bool {
        self.written >> reg.0 & 1 != 0
    }

    fn touches(self, reg: Reg) -> bool {
        (self.read | self.written) >> reg.0 & 1 != 0
    }
}

/// The latest instructions, last first, back to anything whose effect on registers its fields do not show.
fn recent(items: &mut [Item]) -> impl Iterator<Item = &mut Inst> {
    let shows_its_registers = |inst: &Inst| {
        !inst.is_call()
            && !matches!(
                inst.kind,
                Kind::Push { .. } | Kind::Pop { .. } | Kind::LoadMultiple { .. } | Kind::StoreMultiple { .. }
            )
    };
    let code = items.iter_mut().rev().take(WINDOW).filter(|item| !matches!(item, Item::Location(_)));
    code.map_while(move |item| match item {
        Item::Inst(inst) if shows_its_registers(inst) => Some(inst),
        _ => None,
    })
}

impl Block {
    pub(super) fn merge_instructions(&mut self) {
        let mut kept = 0;
        for next in 0..self.items.len() {
            let (done, ahead) = self.items.split_at_mut(next);
            let (done, (current, ahead)) =
                (&mut done[..kept], ahead.split_first_mut().expect("it is in range"));
            let is_absorbed = match *current {
                Item::Inst(Inst { cond: Condition::Al, kind }) => {
                    repeats_comparison(done, kind)
                        || absorb_zero_test(done, kind, ahead, &mut self.exit)
                        || absorb_step(done, kind)
                }
                _ => false,
            };
            if !is_absorbed {
                self.items.swap(kept, next);
                kept += 1;
            }
        }
        self.items.truncate(kept);
    }
}

/// Whether the flags already hold the outcome of this comparison.
fn repeats_comparison(done: &mut [Item], kind: Kind) -> bool {
    if !matches!(kind, Kind::Compare { .. }) {
        return false;
    }
    let operands = Touched::by(kind.into()).read;
    recent(done)
        .find(|inst| inst.sets_flags() || Touched::by(**inst).written & operands != 0)
        .is_some_and(|inst| *inst == kind.into())
}

/// The condition to test when a result has set the flags, in place of one on its comparison with zero. The
/// carry and overflow flags differ between the two.
fn on_result(cond: Condition) -> Option<Condition> {
    match cond {
        Condition::Al | Condition::Eq | Condition::Ne | Condition::Mi | Condition::Pl => Some(cond),
        Condition::Lt => Some(Condition::Mi),
        Condition::Ge => Some(Condition::Pl),
        _ => None,
    }
}

/// `sub r, a, b; cmp r, #0` becomes `subs r, a, b`.
fn absorb_zero_test(done: &mut [Item], kind: Kind, ahead: &mut [Item], exit: &mut Exit) -> bool {
    let Kind::Compare { op: CompareOp::Cmp, rn, operand: Operand2::Imm(0) } = kind else { return false };
    let Some(source) =
        recent(done).find(|inst| inst.sets_flags() || inst.reads_flags() || Touched::by(**inst).writes(rn))
    else {
        return false;
    };
    let is_plain = !source.sets_flags() && !source.reads_flags();
    let (Kind::Alu { set_flags, .. } | Kind::Move { set_flags, .. } | Kind::Mul { set_flags, .. }) =
        &mut source.kind
    else {
        return false;
    };
    let Some(readers) = flag_readers(ahead, exit).filter(|_| is_plain) else { return false };
    let Some(conditions) =
        readers.iter().map(|cond| on_result(**cond)).collect::<Option<smallvec::SmallVec<[Condition; 4]>>>()
    else {
        return false;
    };
    readers.into_iter().zip(conditions).for_each(|(reader, cond)| *reader = cond);
    *set_flags = true;
    true
}

/// The conditions that test the present flags, unless something reads them in another way.
fn flag_readers<'a>(
    ahead: &'a mut [Item],
    exit: &'a mut Exit,
) -> Option<smallvec::SmallVec<[&'a mut Condition; 4]>> {
    let mut readers = smallvec::SmallVec::new();
    for item in ahead {
        let Item::Inst(inst) = item else { continue };
        if Inst::from(inst.kind).reads_flags() || inst.sets_flags() && inst.cond != Condition::Al {
            return None;
        }
        if inst.sets_flags() {
            return Some(readers);
        }
        readers.extend((inst.cond != Condition::Al).then_some(&mut inst.cond));
    }
    if let Exit::Branch { cond, .. } | Exit::Table { cond, .. } = exit {
        readers.push(cond);
    }
    Some(readers)
}

/// `ldr r, [p]; add p, p, #4` becomes `ldr r, [p], #4`; with `[p, #4]` it becomes `[p, #4]!`.
fn absorb_step(done: &mut [Item], kind: Kind) -> bool {
    let Kind::Alu {
        op: op @ (AluOp::Add | AluOp::Sub),
        set_flags: false,
        rd,
        rn,
        operand: Operand2::Imm(size),
    } = kind
    else {
        return false;
    };
    let step = Offset::Imm(if op == AluOp::Add { size as i32 } else { (size as i32).wrapping_neg() });
    let Some(access) =
        recent(done).find(|inst| Touched::by(**inst).touches(rd)).filter(|_| rd == rn && rd != Reg::SP)
    else {
        return false;
    };
    let (Kind::Load { width, rt, address } | Kind::Store { width, rt, address }) = &mut access.kind else {
        return false;
    };
    if access.cond != Condition::Al
        || *rt == rd
        || address.base != rd
        || address.indexing != Indexing::Offset
        || !step.fits(*width)
    {
        return false;
    }
    (address.indexing, address.offset) = match address.offset {
        Offset::Imm(0) => (Indexing::Post, step),
        offset if offset == step => (Indexing::Pre, step),
        _ => return false,
    };
    true
}
