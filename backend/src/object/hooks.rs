//! The arrays of functions that run before and after `main`.

use firth_irgraph::{Hook, Name};

use super::names::is_weak;
use super::section_kind::SectionKind;
use super::{Module, Sym, Unwritable};

/// The priority of a hook that asks for none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

impl Module<'_> {
    /// Fills the arrays, once everything that the file defines has its symbol.
    pub(super) fn add_hooks(&mut self) -> Result<(), Unwritable> {
        let declarations = self.declarations;
        for hook in &declarations.constructors {
            self.add_hook(hook, SectionKind::Constructors)?;
        }
        for hook in &declarations.destructors {
            self.add_hook(hook, SectionKind::Destructors)?;
        }
        Ok(())
    }

    fn add_hook(&mut self, hook: &Hook, kind: SectionKind) -> Result<(), Unwritable> {
        // The module that defines the key runs its own hook for it.
        if hook.key.is_some_and(|key| !self.symbols.is_defined(Sym::Entity(key))) {
            return Ok(());
        }
        // The linker sorts the arrays by the priority in their names, and puts the one with none last.
        let array = match hook.priority {
            DEFAULT_PRIORITY => kind.usual_name().to_owned(),
            priority => format!("{}.{priority:05}", kind.usual_name()),
        };
        let group = self.group_of(hook);
        self.sections.add_hook(&array, group, hook.function)
    }

    /// The comdat group with which the linker must drop the hook.
    ///
    /// Every file that uses a C++ inline variable has a copy of it, and of its initialiser, in one group. Only the
    /// hook of the copy that is kept may run, and the others would refer to code that is gone.
    fn group_of(&self, hook: &Hook) -> Option<Name> {
        if let Some(key) = hook.key {
            let data = self.declarations.entity(key);
            if data.comdat.is_some() {
                return data.comdat.clone();
            }
            if is_weak(data.linkage) {
                return Some(self.declarations.name(key).clone());
            }
        }
        let function = self.declarations.entity(hook.function);
        function.comdat.clone().filter(|_| function.linkage.is_local())
    }
}
