//! The declarations of intrinsics.
//!
//! Most intrinsics become plain nodes, and their declarations mean nothing. The others become calls, and as bodies
//! cannot add entities, what they call is declared here: a function of the C library or libgcc, or else the
//! intrinsic itself.

use firth_irgraph::{
    Entity, EntityData, EntityKind, Function, MemoryEffect, Mode, Name, Program, Signature, Target, Type,
};

use super::{Module, headers};
use crate::syntax::{Result, Token, error};
use crate::tables::Treatment;
use crate::tables::intrinsics::{Family, intrinsic, stem};

/// What is called in the place of an intrinsic.
pub(crate) enum StandIn {
    /// The intrinsic is kept, as a declared function of its name.
    Itself(Entity),
    Library(Entity, Routine),
}

/// The function that does the work of an intrinsic.
pub(crate) struct Routine {
    name: String,
    pub(crate) parameters: Vec<Mode>,
    pub(crate) result: Option<Mode>,
    /// The mode of a second result, which the function stores through a further parameter.
    pub(crate) stored: Option<Mode>,
}

impl Module<'_> {
    pub(super) fn declare_intrinsic(&mut self, tokens: &[Token], token: Token) -> Result<()> {
        let written = token.text(self.scope.text);
        let stem = stem(written).unwrap_or_default();
        let treatment = intrinsic(stem).map_or(Treatment::PassedOn, |row| row.treatment);
        self.marks_lifetimes |= treatment == Treatment::Honoured(Family::LifetimeStart);
        if !matches!(treatment, Treatment::PassedOn | Treatment::Honoured(Family::Library)) {
            return Ok(());
        }
        let mut header = headers::read(self, tokens, token).map_err(|cause| {
            error(token, format!("`{written}` cannot be kept as a call: {}", cause.cause))
        })?;
        // Those that may throw are refused. Any other must not get an exception edge, which LLVM would reject.
        if let EntityKind::Function(function) = &mut header.data.kind {
            function.no_unwind = true;
        }
        let program = &mut self.scope.program;
        let stand_in = match Routine::of(stem, header.data.ty, program) {
            Some(routine) => StandIn::Library(routine.declare(program), routine),
            None => {
                StandIn::Itself(program.add_entity(Name::from(&*token.name(self.scope.text)), header.data))
            }
        };
        match self.stand_ins.insert(written, stand_in) {
            Some(_) => Err(error(token, format!("`{written}` is defined twice"))),
            None => Ok(()),
        }
    }
}

impl Routine {
    fn new(name: impl Into<String>, parameters: &[Mode], result: Option<Mode>) -> Self {
        Self { name: name.into(), parameters: parameters.to_vec(), result, stored: None }
    }

    /// The target's function for an intrinsic that is declared with this type, if it has one.
    fn of(stem: &str, declared: Type, program: &Program) -> Option<Self> {
        let (types, target) = (program.types(), program.target());
        let signature = types.signature(declared)?;
        let parameters: Vec<Mode> = signature.parameters.iter().filter_map(|it| types.mode(it.ty)).collect();
        let result = signature.result.and_then(|result| types.mode(result.ty));
        let float = match stem {
            "clear_cache" => return Some(Self::new("__clear_cache", &[Mode::Ptr; 2], None)),
            "thread.pointer" if target == Target::Arm32 => {
                return Some(Self::new("__aeabi_read_tp", &[], Some(Mode::Ptr)));
            }
            _ => *parameters.first()?,
        };
        let suffix = c_suffix(float, target)?;
        let of_c = Self::new(format!("{stem}{suffix}"), &parameters, Some(float));
        Some(match (stem, &parameters[1..]) {
            ("roundeven", []) | ("ldexp", [Mode::I32]) => of_c,
            ("frexp", []) => Self { stored: Some(Mode::I32), ..of_c },
            ("modf", []) => Self { stored: Some(float), ..of_c },
            ("powi", [Mode::I32]) => Self { name: format!("__powi{}2", gcc_mode(float)), ..of_c },
            ("llround" | "llrint", []) if result == Some(Mode::I64) => Self { result, ..of_c },
            // A `long` is as wide as an address.
            ("lround" | "lrint", []) if result == Some(program.data_layout().index_mode()) => {
                Self { result, ..of_c }
            }
            ("lround" | "lrint", []) if result == Some(Mode::I64) => {
                Self { name: format!("l{}", of_c.name), result, ..of_c }
            }
            _ => return None,
        })
    }

    pub(crate) fn signature(&self, program: &Program) -> Signature {
        let parameters = self.parameters.iter().copied().chain(self.stored.map(|_| Mode::Ptr));
        let ty = |mode| program.types().of_mode(mode);
        Signature::new(parameters.map(ty), self.result.map(ty))
    }

    /// The function's entity, which is added unless the module has it.
    fn declare(&self, program: &mut Program) -> Entity {
        match program.find(&self.name) {
            // A `static` function of that name is not the library's.
            Some(entity) if program.entity(entity).linkage.is_local() => {
                program.rename(entity, format!("{}.local", self.name));
            }
            Some(entity) => return entity,
            None => {}
        }
        let mut function = Function::default();
        function.no_unwind = true;
        function.will_return = true;
        if self.stored.is_none() && self.result.is_some() {
            function.memory = MemoryEffect::None;
        }
        let ty = program.types().function(self.signature(program));
        program.add_entity(self.name.as_str(), EntityData::new(ty, EntityKind::Function(function)))
    }
}

/// What ends the name of a function of the target's C library that works on floats of this mode.
fn c_suffix(float: Mode, target: Target) -> Option<&'static str> {
    let long_double = target.description().long_double;
    match float {
        Mode::F32 => Some("f"),
        Mode::F64 => Some(""),
        _ if float == long_double => Some("l"),
        Mode::F128 if long_double == Mode::F80 => Some("f128"),
        _ => None,
    }
}

/// What libgcc calls a float of this mode.
fn gcc_mode(float: Mode) -> &'static str {
    match float {
        Mode::F32 => "sf",
        Mode::F64 => "df",
        Mode::F80 => "xf",
        _ => "tf",
    }
}
