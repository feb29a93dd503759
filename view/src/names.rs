//! Names as their authors wrote them: demangled symbols, and the types behind alias tags.

use cpp_demangle::{DemangleOptions, Symbol as CppSymbol};
use firth_irgraph::{Access, AliasTag, AliasType, Declarations, Entity, Op};

/// What a symbol of C++ or Rust is called in the source. Any other symbol gives `None`.
///
/// ```
/// assert_eq!(firth_view::demangle("_ZN5stats3sumEPii").unwrap(), "stats::sum(int*, int)");
/// assert_eq!(firth_view::demangle("_ZN5stats3sum17h0123456789abcdefE").unwrap(), "stats::sum");
/// assert_eq!(firth_view::demangle("main"), None);
/// ```
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_with(symbol, &DemangleOptions::new())
}

fn without_signature(symbol: &str) -> Option<String> {
    demangle_with(symbol, &DemangleOptions::new().no_params().no_return_type())
}

fn demangle_with(symbol: &str, options: &DemangleOptions) -> Option<String> {
    // Both demanglers also take texts that are no symbols: `i` would be `int`.
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return None;
    }
    // Rust's older scheme is a part of that of C++, so it is tried first.
    match rustc_demangle::try_demangle(symbol) {
        Ok(path) => Some(format!("{path:#}")),
        Err(_) => CppSymbol::new(symbol).ok()?.demangle_with_options(options).ok(),
    }
}

/// Whether somebody who writes `name` may mean this mangled symbol. The signature, the arguments of templates and the
/// outer scopes may each be left out, and spaces do not count.
///
/// ```
/// for name in ["stats::sum(int*,int)", "stats::sum", "sum"] {
///     assert!(firth_view::is_name_of(name, "_ZN5stats3sumEPii"));
/// }
/// assert!(!firth_view::is_name_of("um", "_ZN5stats3sumEPii"));
/// ```
pub fn is_name_of(name: &str, symbol: &str) -> bool {
    let (Some(full), Some(path)) = (demangle(symbol), without_signature(symbol)) else { return false };
    let plain = replace_template_arguments(&path, "");
    let name = name.replace(' ', "");
    [full, path, plain].iter().any(|spelling| {
        let spelling = spelling.replace(' ', "");
        spelling.strip_suffix(&name).is_some_and(|scopes| scopes.is_empty() || scopes.ends_with("::"))
    })
}

/// Puts `replacement` in the place of each outermost `<...>` that follows a name.
fn replace_template_arguments(path: &str, replacement: &str) -> String {
    // The name of an operator may have brackets that do not pair.
    let (path, operator) = path.split_at(path.rfind("::operator").unwrap_or(path.len()));
    if path.starts_with("operator") {
        return format!("{path}{operator}");
    }
    let mut shortened = String::new();
    let mut depth = 0;
    for character in path.chars() {
        match character {
            // Rust's `<T as Trait>::method` begins with a bracket that holds no arguments.
            '<' if shortened.is_empty() => shortened.push(character),
            '<' => {
                if depth == 0 {
                    shortened.push_str(replacement);
                }
                depth += 1;
            }
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => shortened.push(character),
            _ => {}
        }
    }
    shortened + operator
}

/// The whole name, for a title.
pub(crate) fn full(symbol: impl ToString) -> String {
    let symbol = symbol.to_string();
    demangle(&symbol).unwrap_or(symbol)
}

/// A name that is short enough for a box. An entity that has been removed has none.
pub(crate) fn brief(declarations: &Declarations, entity: Entity) -> Option<String> {
    let symbol = declarations.has_entity(entity).then(|| declarations.name(entity).to_string())?;
    Some(without_signature(&symbol).map_or(symbol, |path| replace_template_arguments(&path, "<…>")))
}

/// The alias tag of an operation that accesses memory.
pub(crate) fn tag_of(op: &Op) -> Option<AliasTag> {
    let access: &Access = match op {
        Op::Load(access) | Op::Store(access) | Op::CompareExchange(access) => access,
        Op::AtomicUpdate(atomic) => &atomic.access,
        _ => return None,
    };
    access.tag
}

/// The type that a tag stands for, as in `int`, or `int in point+4` for a field.
pub(crate) fn tag(declarations: &Declarations, tag: AliasTag) -> Option<String> {
    let data = declarations.alias_types.tags().get(tag.index())?;
    let access = alias_type(declarations, data.access)?;
    if data.base == data.access {
        return Some(access);
    }
    let base = alias_type(declarations, data.base)?;
    Some(format!("{access} in {}+{}", if base.is_empty() { "struct" } else { &base }, data.offset))
}

/// Clang names a class of C++ by the symbol of its run-time name.
fn alias_type(declarations: &Declarations, ty: AliasType) -> Option<String> {
    let name = declarations.alias_types.types().get(ty.index())?.name.to_string();
    let Some(demangled) = demangle(&name) else { return Some(name) };
    let class = demangled.strip_prefix("typeinfo name for ").unwrap_or(&demangled);
    Some(replace_template_arguments(class, "<…>"))
}
