//! The C that joins one compiled program to `harness.c`.

use firth_irgraph::{Entity, Extension, Mode, Parameter, Program, Scalar};

use crate::check::behaviour::size_of;
use crate::check::trial::Reference;

/// What fills the bits of a register that a narrow argument leaves unspecified.
const JUNK: u64 = 0xa5c3_96e1_5a3c_691e;

/// Whether the program defines this entry, with a result that the harness can take. Reduction may change both.
pub(super) fn is_callable(program: &Program, entry: &str) -> bool {
    let Some(entry) = program.find(entry).filter(|&entry| program.graph(entry).is_some()) else {
        return false;
    };
    let result = program.signature(entry).result.and_then(|result| program.types().mode(result.ty));
    matches!(result, None | Some(Mode::Int(..=64) | Mode::F32 | Mode::F64))
}

/// The harness's name for the C type that travels as a parameter does.
fn c_type(program: &Program, parameter: &Parameter) -> &'static str {
    match program.types().mode(parameter.ty) {
        Some(Mode::F32) => "f32",
        Some(Mode::F64) => "f64",
        Some(Mode::Int(33..)) => "i64",
        _ => "i32",
    }
}

fn widened(argument: &Scalar, parameter: &Parameter) -> u64 {
    let bits = u64::from_le_bytes(argument.to_le_bytes(8).try_into().expect("there are eight"));
    let above = u64::MAX.unbounded_shl(argument.mode().bits().unwrap_or(32).into());
    let fill = match parameter.extension {
        Extension::None => JUNK,
        Extension::Sign if argument.is_negative() => u64::MAX,
        Extension::Sign | Extension::Zero => 0,
    };
    bits & !above | fill & above
}

/// The C function `run_N`, which hands the unit to the harness.
pub(super) fn caller(
    program: &Program,
    number: usize,
    entry: Entity,
    globals: &[Entity],
    references: &[Reference],
) -> String {
    let (name, signature) = (program.name(entry), program.signature(entry));
    let types: Vec<&str> = signature.parameters.iter().map(|parameter| c_type(program, parameter)).collect();
    let prototype = types.join(", ");
    let converted: Vec<String> =
        types.iter().enumerate().map(|(at, ty)| format!("to_{ty}(bits[{at}])")).collect();
    let call = format!("{name}({})", converted.join(", "));
    let (result, bits) = match signature.result.map(|result| c_type(program, &result)) {
        Some(ty) => (ty, format!("from_{ty}({call})")),
        None => ("void", format!("{call}, 0")),
    };

    let (mut declarations, mut table) = (String::new(), String::new());
    for &global in globals {
        let name = program.name(global);
        let data = program.entity(global).as_global().expect("it is a global");
        let storage = if data.thread_local { "__thread " } else { "" };
        declarations += &format!("extern {storage}unsigned char {name}[];\n");
        table += &format!("{{{name}, {}, {}}}, ", size_of(program, global), u8::from(!data.read_only));
    }

    let mut arguments = String::new();
    for reference in references {
        for (value, parameter) in reference.arguments.iter().zip(&signature.parameters) {
            arguments += &format!("{:#x}, ", widened(value, parameter));
        }
    }
    let (arity, runs) = (signature.parameters.len(), references.len());
    format!(
        "{declarations}{result} {name}({prototype});
static i64 call_{number}(const i64 *bits) {{ return {bits}; }}
static void run_{number}(void) {{
    static const i64 arguments[] = {{{arguments}0}};
    struct global globals[] = {{{table}{{0}}}};
    run_unit(call_{number}, globals, arguments, {arity}, {runs});
}}\n"
    )
}
