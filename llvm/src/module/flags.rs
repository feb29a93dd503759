//! Named metadata, and the module flags that one such list holds.

use firth_irgraph::Name;

use super::Module;
use super::outline::NamedMetadata;
use crate::syntax::{Kind, Parser, Result, Token, error};
use crate::tables::Treatment;
use crate::tables::metadata::{MetadataKind, ModuleFlag, metadata_kind, module_flag};

const UNKNOWN: &str =
    "Firth does not know this module flag, and so cannot tell whether the program depends on it.";

impl Module<'_> {
    pub(super) fn read_named_metadata(&mut self, lists: &[NamedMetadata]) -> Result<()> {
        for list in lists {
            let Some(row) = metadata_kind(list.name.text(self.scope.text)) else { continue };
            let entries = self.metadata.entries(list);
            match row.treatment {
                Treatment::Honoured(MetadataKind::ModuleFlags) => {
                    entries.into_iter().try_for_each(|entry| self.read_flag(entry))?;
                }
                // For C++, clang writes an empty list of linker options.
                Treatment::Refused if !entries.is_empty() => return Err(self.refuse(list.name, row.note)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads a node such as `!{i32 1, !"wchar_size", i32 4}`. Its first number says how LLVM links the flag.
    fn read_flag(&mut self, reference: Token) -> Result<()> {
        let text = self.scope.text;
        let operands = self.metadata.operands(self.metadata.resolve(reference)?);
        let Some(&name) = operands.get(1).filter(|name| name.kind == Kind::String) else {
            return Err(error(reference, "a module flag must have a name"));
        };
        let flag = name.text(text).trim_matches('"');
        let row = module_flag(flag).ok_or_else(|| self.refuse(name, UNKNOWN))?;
        let level = operands.get(2).and_then(|value| value.text(text).parse::<u32>().ok());
        let malformed = || error(name, format!("the module flag `{flag}` must be a number in its range"));
        let size = level.and_then(|level| u8::try_from(level).ok()).ok_or_else(malformed);
        let program = &mut self.scope.program;
        match row.treatment {
            Treatment::Harmless => {}
            Treatment::Honoured(ModuleFlag::WcharSize) => program.wchar_size = Some(size?),
            Treatment::Honoured(ModuleFlag::MinEnumSize) => program.min_enum_size = Some(size?),
            Treatment::Honoured(ModuleFlag::SemanticInterposition) => self.allows_interposition = size? != 0,
            // A flag that is off is as good as absent.
            _ if level == Some(0) => {}
            Treatment::PassedOn => {
                program.target_flags.push((Name::from(flag), level.ok_or_else(malformed)?))
            }
            Treatment::Refused | Treatment::RefusedInDefinition => return Err(self.refuse(name, row.note)),
        }
        Ok(())
    }

    fn refuse(&self, name: Token, why: &str) -> Box<crate::syntax::Error> {
        Parser::new(&self.scope, &[name]).refuse(name, why)
    }
}
