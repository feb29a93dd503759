//! What each entity is called in the text.

use firth_irgraph::{Entity, EntityData, MathFunction, Program};
use rustc_hash::FxHashMap;

use super::text::{Scope, identifier};
use super::{Result, WriteError};

/// The name of each function, global and alias, with its `@`.
pub(super) struct Symbols(FxHashMap<Entity, String>);

impl Symbols {
    /// Other modules see the names of external entities, so those stay. A local one may get another.
    pub(super) fn new(program: &Program) -> Result<Self> {
        let mut scope = Scope::default();
        program.entities().for_each(|entity| scope.reserve(program.name(entity).as_bytes()));
        let mut names = FxHashMap::default();
        for entity in program.entities().filter(|&entity| !program.entity(entity).is_member()) {
            let (data, name) = (program.entity(entity), program.name(entity).as_bytes());
            let is_defined = program.is_defined(entity);
            let is_reserved = name.starts_with(b"llvm.") && (is_defined || data.as_function().is_none());
            let is_invalid = is_reserved || name.is_empty() || name.contains(&0);
            let spelled =
                if data.linkage.is_local() && is_defined && (is_invalid || captures_calls(data, name)) {
                    scope.fresh(&[b"local.", name].concat())
                } else if is_invalid {
                    return Err(WriteError::new(format!(
                        "LLVM has no symbol of the name `{}`",
                        name.escape_ascii()
                    )));
                } else {
                    identifier(name)
                };
            names.insert(entity, format!("@{spelled}"));
        }
        Ok(Self(names))
    }

    pub(super) fn name(&self, entity: Entity) -> &str {
        &self.0[&entity]
    }

    /// Whether the entity is in the text under the plain name that it has in the program.
    pub(super) fn has_own_name(&self, program: &Program, entity: Entity) -> bool {
        self.0.get(&entity).is_some_and(|name| name.as_bytes()[1..] == *program.name(entity).as_bytes())
    }
}

/// The functions of the C library that operations such as `Alloc` are written as, and that LLVM's passes and code
/// generator make calls of, as when `printf("a\n")` becomes `puts("a")`.
#[rustfmt::skip]
const CALLED_UNASKED: &[&str] = &[
    "abort", "calloc", "free", "malloc",
    "bcmp", "memccpy", "memchr", "memcmp", "memcpy", "memmove", "mempcpy", "memrchr", "memset",
    "stpcpy", "stpncpy", "strcat", "strchr", "strcpy", "strdup", "strlcat", "strlcpy", "strlen", "strncat", "strncmp",
    "strncpy", "strnlen", "wcslen",
    "fputc", "fputs", "fwrite", "putchar", "puts", "snprintf", "sprintf", "vsnprintf", "vsprintf",
];

/// The same of the maths library, besides those that `Math` has, by their names for doubles.
const MATHS_CALLED_UNASKED: &[&str] = &[
    "cbrt",
    "frexp",
    "ldexp",
    "llrint",
    "llround",
    "lrint",
    "lround",
    "modf",
    "nearbyint",
    "roundeven",
    "sincos",
];

/// How the routines begin that a code generator calls in libgcc, libatomic and the like: `__atomic_load`, `__divti3`,
/// `_Unwind_Resume`. C reserves all such names.
const RUNTIME_PREFIXES: &[&str] = &["__", "_Unwind_"];

/// Whether a local entity of this name would take calls that are meant for a library.
fn captures_calls(data: &EntityData, name: &[u8]) -> bool {
    let is_form_of =
        |stem: &str| matches!(name.strip_prefix(stem.as_bytes()), Some(b"" | b"f" | b"l" | b"f128"));
    // A name with a dot, such as clang's `__func__.main`, is no routine's.
    let is_runtime_name =
        RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes())) && !name.contains(&b'.');
    let is_library_name = CALLED_UNASKED.iter().any(|known| known.as_bytes() == name)
        || is_runtime_name
        || MathFunction::ALL.iter().any(|function| is_form_of(function.name()))
        || MATHS_CALLED_UNASKED.iter().any(|stem| is_form_of(stem));
    // Assembly may refer to a retained entity by its name.
    is_library_name && !data.retained
}
