//! Peepholes: merging neighbouring instructions once their registers are known.
//!
//! | Before | After |
//! |---|---|
//! | `cmp a, b` … `cmp a, b` | The second goes, and so does a repeated `vcmp` with its `vmrs` |
//! | `and r, a, b` … `cmp r, #0` | `ands r, a, b` |
//! | `sub r, r, #1` … `tst a, b` … `cmp r, #0` | `tst a, b` … `subs r, r, #1` |
//! | `sub r, a, b` … `cmp a, b` | `subs r, a, b` |
//! | `ldr r, [p]` … `add p, p, #4` | `ldr r, [p], #4` |
//! | `ldr r, [p, #4]` … `add p, p, #4` | `ldr r, [p, #4]!` |
//! | `ldr r, [p]` … `ldr s, [p, #4]` … `add p, p, #8` | `ldr r, [p], #8` … `ldr s, [p, #-4]` |
//! | `vldr d, [p]` … `add p, p, #8` | `vldmia p!, {d}` |
//! | `add p, p, i` … `ldr r, [p]` | `ldr r, [p, i]!` |
//! | `ldr r, =g` … `add r, pc, r` … `ldr r, [r]` | `ldr r, =g` … `ldr r, [pc, r]` |
//! | Accesses to neighbouring words | See [`super::multiple`] |
//!
//! Each rewrite looks back from one instruction over a few earlier ones of its block, so the work is linear. An
//! instruction that goes becomes a `nop`, and those are swept out at the end.

use smallvec::SmallVec;

use super::Block;
use super::multiple::try_merge_accesses;
use super::window::{Touched, recent};
use crate::arm32::code::Exit;
use crate::arm32::emit::Item;
use crate::arm32::inst::{
    AluOp, CompareOp, Condition, Indexing, Inst, Kind, Offset, Operand2, Reg, Shift, Via,
};

impl Block {
    pub(super) fn run_peepholes(&mut self) {
        for position in 1..self.items.len() {
            let (before, rest) = self.items.split_at_mut(position);
            let [Item::Inst(current @ Inst { cond: Condition::Al, .. }), after @ ..] = rest else { continue };
            let is_absorbed = match current.kind {
                Kind::Compare { .. } => {
                    repeats_comparison(before, *current)
                        || absorb_zero_test(before, current, after, &mut self.exit)
                        || absorb_comparison(before, *current)
                }
                Kind::FloatFlags => drop_repeated_float_comparison(before),
                Kind::Alu { .. } => absorb_later_increment(before, *current),
                Kind::Load { .. } | Kind::Store { .. } => {
                    if !absorb_symbol_address(before, current) && !try_merge_accesses(before, current) {
                        absorb_earlier_increment(before, current);
                    }
                    false
                }
                Kind::FloatLoad { .. } | Kind::FloatStore { .. } => {
                    try_merge_accesses(before, current);
                    false
                }
                _ => false,
            };
            if is_absorbed {
                current.kind = Kind::Nop;
            }
        }
        self.items.retain(|item| !matches!(item, Item::Inst(Inst { kind: Kind::Nop, .. })));
    }
}

fn minds_flags(inst: &Inst) -> bool {
    inst.sets_flags() || inst.reads_flags()
}

/// Whether the flags already hold the outcome of this comparison.
fn repeats_comparison(before: &mut [Item], comparison: Inst) -> bool {
    let compared = Touched::by(comparison);
    let latest_change =
        recent(before).find(|inst| inst.sets_flags() || Touched::by(**inst).overwrites(compared));
    latest_change.is_some_and(|inst| *inst == comparison)
}

/// Drops the `vcmp` before a `vmrs`, if the flags already hold its outcome, and tells whether it did.
fn drop_repeated_float_comparison(before: &mut [Item]) -> bool {
    let mut earlier = recent(before);
    let Some(comparison @ Inst { kind: Kind::FloatCompare { .. }, .. }) = earlier.next() else {
        return false;
    };
    let compared = Touched::by(*comparison);
    let latest_change = earlier.find(|inst| inst.sets_flags() || Touched::by(**inst).overwrites(compared));
    let is_repeat = latest_change.is_some_and(|inst| *inst == Kind::FloatFlags.into())
        && earlier.next().is_some_and(|inst| inst == comparison);
    if is_repeat {
        comparison.kind = Kind::Nop;
    }
    is_repeat
}

/// Has a load that overwrites the address of a symbol add `pc` itself, and tells whether it does.
fn absorb_symbol_address(before: &mut [Item], load: &mut Inst) -> bool {
    let Kind::Load { width, rt, address } = load.kind else { return false };
    let Offset::Imm(offset) = address.offset else { return false };
    if address.base != rt {
        return false;
    }
    let Some(definition) = recent(before).find(|inst| Touched::by(**inst).touches(rt)) else { return false };
    let Inst { cond: Condition::Al, kind: Kind::SymbolAddress { via: Via::Pc, symbol, addend, .. } } =
        *definition
    else {
        return false;
    };
    definition.kind = Kind::Nop;
    load.kind = Kind::LoadSymbol { width, rt, symbol, addend: addend.wrapping_add(offset) };
    true
}

/// The condition to test when a result has set the flags, in place of one on its comparison with zero. The
/// carry and overflow flags differ between the two, so a condition that needs either has none.
fn condition_on_result(cond: Condition) -> Option<Condition> {
    match cond {
        Condition::Al | Condition::Eq | Condition::Ne | Condition::Mi | Condition::Pl => Some(cond),
        Condition::Lt => Some(Condition::Mi),
        Condition::Ge => Some(Condition::Pl),
        _ => None,
    }
}

/// Has the instruction that computes a register set the flags in place of its comparison with zero, and tells whether
/// the comparison can go. If other flags are needed between the two, the instruction moves down and replaces it.
fn absorb_zero_test(before: &mut [Item], comparison: &mut Inst, after: &mut [Item], exit: &mut Exit) -> bool {
    let Kind::Compare { op: CompareOp::Cmp, rn, operand: Operand2::Imm(0) } = comparison.kind else {
        return false;
    };
    let mut between = Touched::default();
    let mut must_move = false;
    let mut definition = None;
    for inst in recent(before) {
        let touched = Touched::by(*inst);
        if touched.writes(rn) {
            let is_stuck = must_move && touched.conflicts_with(between);
            definition = (!minds_flags(inst) && !is_stuck).then_some(inst);
            break;
        }
        between = between.union(touched);
        must_move |= minds_flags(inst);
    }
    let Some(definition) = definition else { return false };
    let (Kind::Alu { set_flags, .. } | Kind::Move { set_flags, .. } | Kind::Mul { set_flags, .. }) =
        &mut definition.kind
    else {
        return false;
    };
    let Some(readers) = flag_readers(after, exit) else { return false };
    if readers.iter().any(|cond| condition_on_result(**cond).is_none()) {
        return false;
    }
    for cond in readers {
        *cond = condition_on_result(*cond).expect("each has been checked");
    }
    *set_flags = true;
    if must_move {
        comparison.kind = std::mem::replace(&mut definition.kind, Kind::Nop);
    }
    !must_move
}

/// The conditions that test the present flags, unless something reads them in another way.
fn flag_readers<'a>(after: &'a mut [Item], exit: &'a mut Exit) -> Option<SmallVec<[&'a mut Condition; 4]>> {
    let mut readers = SmallVec::new();
    for item in after {
        let Item::Inst(inst) = item else { continue };
        let is_conditional = inst.cond != Condition::Al;
        // After a conditional comparison the flags may be the old ones or new ones.
        if inst.kind.consumes_flags() || (is_conditional && inst.sets_flags()) {
            return None;
        }
        if inst.sets_flags() {
            return Some(readers);
        }
        if is_conditional {
            readers.push(&mut inst.cond);
        }
    }
    if let Exit::Branch { cond, .. } | Exit::Table { cond, .. } = exit {
        readers.push(cond);
    }
    Some(readers)
}

/// Has a subtraction of the same operands set the flags in place of their comparison.
fn absorb_comparison(before: &mut [Item], comparison: Inst) -> bool {
    let Kind::Compare { op: CompareOp::Cmp, rn: left, operand: right } = comparison.kind else {
        return false;
    };
    let compared = Touched::by(comparison);
    for inst in recent(before) {
        if minds_flags(inst) || Touched::by(*inst).overwrites(compared) {
            return false;
        }
        if let Kind::Alu { op: AluOp::Sub, set_flags, rn, operand, .. } = &mut inst.kind
            && (*rn, *operand) == (left, right)
        {
            *set_flags = true;
            return true;
        }
    }
    false
}

/// An addition to a register in place, which an access could make by writing its base back.
#[derive(Clone, Copy)]
struct Increment {
    base: Reg,
    step: Offset,
}

impl Increment {
    fn of(inst: Inst) -> Option<Self> {
        let Kind::Alu { op: op @ (AluOp::Add | AluOp::Sub), set_flags: false, rd, rn, operand } = inst.kind
        else {
            return None;
        };
        // Debug information follows `sp` only through plain additions.
        if inst.cond != Condition::Al || rd != rn || rd == Reg::SP {
            return None;
        }
        let subtract = op == AluOp::Sub;
        let step = match operand {
            Operand2::Imm(size) if subtract => Offset::Imm((size as i32).wrapping_neg()),
            Operand2::Imm(size) => Offset::Imm(size as i32),
            Operand2::Reg(index) if index != rd => Offset::Reg { index, subtract, shift: Shift::NONE },
            Operand2::Shifted(index, shift) if index != rd => Offset::Reg { index, subtract, shift },
            _ => return None,
        };
        Some(Self { base: rd, step })
    }

    /// The same access through the register, if the increment is by a constant and comes before it instead of after.
    fn rebased(self, mut access: Inst) -> Option<Inst> {
        let (Kind::Load { width, rt, address } | Kind::Store { width, rt, address }) = &mut access.kind
        else {
            return None;
        };
        let (Offset::Imm(offset), Offset::Imm(step)) = (address.offset, self.step) else { return None };
        address.offset = Offset::Imm(offset.checked_sub(step)?);
        let only_reads_base =
            address.base == self.base && address.indexing == Indexing::Offset && *rt != self.base;
        (only_reads_base && address.offset.fits(*width)).then_some(access)
    }

    /// The access to a float together with the increment, if that is by the float's size.
    fn with_float_access(self, access: Kind) -> Option<Kind> {
        let (Kind::FloatLoad { precision, rt, base, offset }
        | Kind::FloatStore { precision, rt, base, offset }) = access
        else {
            return None;
        };
        if (base, offset, self.step) != (self.base, 0, Offset::Imm(precision.bytes())) {
            return None;
        }
        Some(match access {
            Kind::FloatLoad { .. } => Kind::FloatLoadAndStep { precision, rt, base },
            _ => Kind::FloatStoreAndStep { precision, rt, base },
        })
    }

    /// Makes the access do the increment, and tells whether it could. `order` is `Pre` if the increment comes before
    /// the access in the code, and `Post` if it comes after.
    fn fold_into(self, access: &mut Inst, order: Indexing) -> bool {
        if order == Indexing::Post
            && access.cond == Condition::Al
            && let Some(stepping) = self.with_float_access(access.kind)
        {
            access.kind = stepping;
            return true;
        }
        let (Kind::Load { width, rt, address } | Kind::Store { width, rt, address }) = &mut access.kind
        else {
            return false;
        };
        let is_at_base = address.base == self.base && address.indexing == Indexing::Offset;
        let transfers_operand =
            *rt == self.base || matches!(self.step, Offset::Reg { index, .. } if index == *rt);
        if access.cond != Condition::Al || !is_at_base || transfers_operand || !self.step.fits(*width) {
            return false;
        }
        address.indexing = match address.offset {
            Offset::Imm(0) => order,
            // The access is already at the address that the later increment computes.
            offset if offset == self.step && order == Indexing::Post => Indexing::Pre,
            _ => return false,
        };
        address.offset = self.step;
        true
    }
}

/// Folds this instruction, if it is an increment, into an earlier access that uses its register. The accesses after that
/// one then count from the new value.
fn absorb_later_increment(before: &mut [Item], inst: Inst) -> bool {
    let Some(increment) = Increment::of(inst) else { return false };
    let touched = Touched::by(inst);
    let mut passed = SmallVec::<[(&mut Inst, Inst); 4]>::new();
    for earlier in recent(before).filter(|earlier| Touched::by(**earlier).conflicts_with(touched)) {
        if increment.fold_into(earlier, Indexing::Post) {
            for (access, rebased) in passed {
                *access = rebased;
            }
            return true;
        }
        let Some(rebased) = increment.rebased(*earlier) else { break };
        passed.push((earlier, rebased));
    }
    false
}

/// Folds into this access the latest instruction that touches its base, if that is an increment.
fn absorb_earlier_increment(before: &mut [Item], access: &mut Inst) {
    let (Kind::Load { address, .. } | Kind::Store { address, .. }) = access.kind else { return };
    if address.offset != Offset::Imm(0) {
        return;
    }
    let mut between = Touched::default();
    for inst in recent(before) {
        let touched = Touched::by(*inst);
        if touched.touches(address.base) {
            if let Some(increment) = Increment::of(*inst)
                && !between.overwrites(touched)
                && increment.fold_into(access, Indexing::Pre)
            {
                inst.kind = Kind::Nop;
            }
            return;
        }
        between = between.union(touched);
    }
}
