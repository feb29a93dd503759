//! Calls of `llvm.x86.*` intrinsics, each as one instruction.
//!
//! A vector lives in a register for each lane. So the operands are packed first and the result is unpacked, which makes
//! such code correct but not fast.

use firth_irgraph::{CallSite, Mode, Node};
use firth_transform::PassError;

use super::Selector;
use crate::machine::Class;
use crate::x86_64::abi::{self, XMM_BYTES};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Inst, IntrinsicId, Op, Reg, Shape, Size};

/// The intrinsics without operands or result. Each is selected as inline assembly with this text.
const BARRIERS: [(&str, &str); 4] = [
    ("llvm.x86.sse2.pause", "pause"),
    ("llvm.x86.sse2.lfence", "lfence"),
    ("llvm.x86.sse2.mfence", "mfence"),
    ("llvm.x86.sse.sfence", "sfence"),
];

fn barrier_text(name: &[u8]) -> Option<&'static str> {
    BARRIERS.iter().find(|(known, _)| known.as_bytes() == name).map(|&(_, text)| text)
}

pub(in crate::x86_64) fn has_intrinsic(name: &[u8]) -> bool {
    IntrinsicId::named(name).is_some() || barrier_text(name).is_some()
}

impl Selector<'_> {
    /// Selects a call if it is one of an intrinsic, and tells whether it was.
    pub(super) fn try_intrinsic(&mut self, call: Node, site: &CallSite) -> Result<bool, PassError> {
        let Some(callee) = self.graph.direct_callee(call) else { return Ok(false) };
        let name = self.declarations.name(callee);
        if let Some(text) = barrier_text(name.as_bytes()) {
            self.emit_barrier(Code::Assembly(text.into()), &[]);
        } else if let Some(id) = IntrinsicId::named(name.as_bytes()) {
            self.select_intrinsic(call, site, id).ok_or_else(|| {
                let message = format!("this call does not fit the signature of the intrinsic `{name}`");
                PassError::new(message).at(self.graph.location(call))
            })?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn select_intrinsic(&mut self, call: Node, site: &CallSite, id: IntrinsicId) -> Option<()> {
        let intrinsic = id.get();
        let mode = abi::result_mode(self.declarations.types(), self.signature_of(site))?;
        let mut arguments = self.graph.call_arguments(call);
        let immediate = match intrinsic.has_immediate {
            true => self.graph.as_i64(*arguments.split_off_last()?)? as u8,
            false => 0,
        };
        let (first, source) = match (intrinsic.shape, arguments) {
            (Shape::Unary | Shape::ToInteger, &[only]) => (None, self.packed(only)?),
            (Shape::Binary, &[first, second]) => (Some(self.packed(first)?), self.packed(second)?),
            (Shape::Shift, &[first, amount]) if self.graph.mode(amount) == Mode::I32 => {
                let amount = self.reg(amount);
                let moved = self.emit_float(|moved| Inst::new(Op::ToXmm, Size::Long, moved, amount));
                (Some(self.packed(first)?), moved)
            }
            _ => return None,
        };

        self.needs.has_wide_floats = true;
        let parts = self.results(call, mode);
        if intrinsic.shape == Shape::ToInteger {
            let size = Size::of_bits(mode.bits()?).filter(|&size| mode.is_int() && size >= Size::Long)?;
            self.emit(Inst::new(Op::Intrinsic(id), size, parts[0], source));
            return Some(());
        }
        let result = self.new_reg(Class::Float);
        let inst = Inst::sse(Op::Intrinsic(id), result, source).with_third(immediate.into());
        match first {
            Some(first) => self.emit_update(inst, first),
            None => self.emit(inst),
        }
        self.fills_xmm(mode).then(|| self.unpack_from_xmm(mode, &[result], &parts))
    }

    /// A vector in one `xmm` register, if it fills one.
    fn packed(&mut self, vector: Node) -> Option<Reg> {
        let mode = self.graph.mode(vector);
        let parts = self.regs(vector);
        self.fills_xmm(mode).then(|| self.pack_into_xmm(mode, &parts, 1)[0])
    }

    fn fills_xmm(&self, mode: Mode) -> bool {
        matches!(mode, Mode::Vector(_)) && 8 * self.word_count(mode) == XMM_BYTES as usize
    }
}
