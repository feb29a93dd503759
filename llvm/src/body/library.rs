//! The intrinsics that become calls of the C library or libgcc.

use firth_irgraph::{
    Access, CallSite, EntityData, EntityKind, Function, MemoryEffect, Mode, Name, Node, Program, Signature,
    Storage,
};

use super::{Body, intrinsics};

/// The function that does the work of an intrinsic.
struct Routine {
    name: String,
    parameters: Vec<Mode>,
    result: Option<Mode>,
    /// The mode of a second result, which the function stores through its last parameter.
    stored: Option<Mode>,
}

impl Routine {
    /// `name` is the intrinsic's, as in `@llvm.powi.f64.i32`.
    fn of(name: &str) -> Option<Self> {
        let stem = intrinsics::stem(name)?;
        let is_single = name.contains(".f32");
        let (float, suffix) = if is_single { (Mode::F32, "f") } else { (Mode::F64, "") };
        let (parameters, result, stored) = match stem {
            "clear_cache" => {
                return Some(Self {
                    name: "__clear_cache".into(),
                    parameters: vec![Mode::Ptr; 2],
                    result: None,
                    stored: None,
                });
            }
            "thread.pointer" => {
                return Some(Self {
                    name: "__aeabi_read_tp".into(),
                    parameters: Vec::new(),
                    result: Some(Mode::Ptr),
                    stored: None,
                });
            }
            "powi" | "ldexp" => (vec![float, Mode::I32], float, None),
            "lround" | "lrint" => (vec![float], Mode::I32, None),
            "llround" | "llrint" => (vec![float], Mode::I64, None),
            "roundeven" => (vec![float], float, None),
            "frexp" => (vec![float], float, Some(Mode::I32)),
            "modf" => (vec![float], float, Some(float)),
            _ => return None,
        };
        let name = match stem {
            "powi" => if is_single { "__powisf2" } else { "__powidf2" }.into(),
            _ => format!("{stem}{suffix}"),
        };
        Some(Self { name, parameters, result: Some(result), stored })
    }

    fn signature(&self, program: &Program) -> Signature {
        let parameters = self.parameters.iter().copied().chain(self.stored.map(|_| Mode::Ptr));
        let ty = |mode| program.types().of_mode(mode);
        Signature::new(parameters.map(ty), self.result.map(ty))
    }
}

/// Declares the function that a declared intrinsic needs, if any. Bodies cannot add entities.
pub(crate) fn declare(program: &mut Program, intrinsic: &str) {
    let Some(routine) = Routine::of(intrinsic) else { return };
    match program.find(&routine.name) {
        Some(entity) if program.entity(entity).linkage.is_local() => {
            program.rename(entity, format!("{}.local", routine.name));
        }
        Some(_) => return,
        None => {}
    }
    let mut function = Function::default();
    (function.no_unwind, function.will_return) = (true, true);
    if routine.stored.is_none() && routine.result.is_some() {
        function.memory = MemoryEffect::None;
    }
    let ty = program.types().function(routine.signature(program));
    program.add_entity(Name::from(routine.name), EntityData::new(ty, EntityKind::Function(function)));
}

impl Body<'_> {
    /// Calls the function for an intrinsic, if it has one and the arguments fit. Returns as `Builder::call` does.
    pub(super) fn library_call(
        &mut self,
        intrinsic: &str,
        result: Option<Mode>,
        arguments: &[Node],
    ) -> Option<Node> {
        let (routine, program) = (Routine::of(intrinsic)?, &self.p.module.program);
        let function = program.find(&routine.name)?;
        if !arguments.iter().map(|&argument| self.b.mode(argument)).eq(routine.parameters.iter().copied()) {
            return None;
        }
        let mut site = CallSite::new(program.types().function(routine.signature(program)));
        site.no_unwind = true;
        let callee = self.b.address(function);
        let Some(stored) = routine.stored else { return Some(self.b.call_address(site, callee, arguments)) };
        let pair = self
            .pair_mode(self.p.peek(), routine.result?, stored)
            .ok()
            .filter(|&pair| Some(pair) == result)?;
        let align = program.data_layout().of(stored)?.align;
        let slot = self.b.slot(Storage::stack(program.types().of_mode(stored), align));
        let first = self.b.call_address(site, callee, &[arguments, &[slot]].concat());
        let second = self.b.load(Access::new(stored, align), slot);
        Some(self.b.compose(pair, &[first, second]))
    }
}
