//! Everything that the reader may meet, and what becomes of it.
//!
//! Nothing is dropped by default. A row says that a thing is honoured, passed on, harmless or refused, and a thing
//! without a row is refused by name. There are two exceptions. LLVM lets any pass drop metadata of a kind that it
//! does not know, and an unknown intrinsic is kept as a call. A test compares the tables with those in the manual.

/// Declares `$find`, which gives the row for a name. A name that ends in `*` stands for all that begin so.
///
/// The rows become one `match`, since some tables are asked about nearly every instruction. A whole name goes
/// before a beginning, and an earlier beginning before a later one.
macro_rules! table {
    (
        $(#[$documentation:meta])*
        fn $find:ident -> $meaning:ty, listed in $listing:ident;
        $($($name:literal)|+ => $treatment:expr, $note:literal;)*
    ) => {
        $(#[$documentation])*
        #[inline]
        pub(crate) fn $find(name: &str) -> Option<super::Row<$meaning>> {
            use super::Treatment::*;
            match name {
                $($($name)|+ => Some(super::Row { treatment: $treatment, note: $note }),)*
                $(_ if $((const { super::is_wildcard($name) } && super::begins_like(name, $name)))||+ => {
                    Some(super::Row { treatment: $treatment, note: $note })
                })*
                _ => None,
            }
        }

        /// The names in each row.
        #[cfg(test)]
        pub(super) const $listing: &[&[&str]] = &[$(&[$($name),+]),*];
    };
}

pub(crate) mod attributes;
pub(crate) mod intrinsics;
pub(crate) mod keywords;
pub(crate) mod metadata;

/// What becomes of a thing. `M` tells the reader what an honoured one means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Treatment<M> {
    /// The program that is read has its meaning.
    Honoured(M),
    /// It is kept as it is written, for a code generator to honour or refuse.
    PassedOn,
    /// Dropping it changes neither results, nor the ABI, nor linking, nor hardening.
    Harmless,
    Refused,
    /// It concerns only the code of a function, so a declaration or a call may have it.
    RefusedInDefinition,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row<M> {
    pub(crate) treatment: Treatment<M>,
    /// How it is honoured, or why it is harmless or refused.
    pub(crate) note: &'static str,
}

impl<M> Row<M> {
    /// Why the thing is refused, if it always is.
    pub(crate) fn refusal(self) -> Option<&'static str> {
        matches!(self.treatment, Treatment::Refused).then_some(self.note)
    }
}

/// Why a word is refused, if it is. The grammar stops at such a word as at any that does not belong.
pub(crate) fn refusal(word: &str) -> Option<&'static str> {
    keywords::keyword(word)
        .and_then(Row::refusal)
        .or_else(|| keywords::convention(word)?.refusal())
        .or_else(|| attributes::parameter_attribute(word)?.refusal())
}

const fn is_wildcard(name: &str) -> bool {
    matches!(name.as_bytes(), [.., b'*'])
}

#[inline]
fn begins_like(name: &str, wildcard: &str) -> bool {
    name.starts_with(&wildcard[..wildcard.len() - 1])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A table as the manual shows it.
    fn markdown<M>(heading: &str, listing: &[&[&str]], find: fn(&str) -> Option<Row<M>>) -> String {
        let mut table = format!("| {heading} | Treatment | How or why |\n|---|---|---|\n");
        for names in listing {
            let row = find(names[0]).unwrap();
            let treatment = match row.treatment {
                Treatment::Honoured(_) => "Honoured",
                Treatment::PassedOn => "Passed on",
                Treatment::Harmless => "Harmless",
                Treatment::Refused => "Refused",
                Treatment::RefusedInDefinition => "Refused in a definition",
            };
            table += &format!("| `{}` | {treatment} | {} |\n", names.join("`, `"), row.note);
        }
        table + "\n"
    }

    #[test]
    fn the_manual_shows_every_table_as_it_is() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/llvm.md")).unwrap();
        for table in [
            markdown("Keyword", keywords::KEYWORDS, keywords::keyword),
            markdown("Convention", keywords::CONVENTIONS, keywords::convention),
            markdown("Flag", keywords::INSTRUCTION_FLAGS, keywords::instruction_flag),
            markdown("Operand bundle", keywords::OPERAND_BUNDLES, keywords::operand_bundle),
            markdown("Attribute", attributes::PARAMETER_ATTRIBUTES, attributes::parameter_attribute),
            markdown("Attribute", attributes::FUNCTION_ATTRIBUTES, attributes::function_attribute),
            markdown("Attribute", attributes::STRING_ATTRIBUTES, attributes::string_attribute),
            markdown("Module flag", metadata::MODULE_FLAGS, metadata::module_flag),
            markdown("Metadata", metadata::METADATA_KINDS, metadata::metadata_kind),
            markdown("Intrinsic", intrinsics::INTRINSICS, intrinsics::intrinsic),
        ] {
            assert!(manual.contains(&table), "docs/llvm.md should have this table:\n\n{table}");
        }
    }
}
