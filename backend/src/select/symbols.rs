//! How position-independent code finds functions, variables and thread-locals.
//!
//! | Entity | How it is found |
//! |---|---|
//! | Certain to be in this executable or shared object | At a fixed distance from the instruction |
//! | Any other | In the global offset table (GOT) |
//! | A thread-local of a module that is loaded with the program | Initial-exec: the thread pointer plus an offset from the GOT |
//! | Any other thread-local | General-dynamic: a call of `__tls_get_addr` |
//!
//! ELF's other two models are special cases of these. Local-exec is compiled as initial-exec, and local-dynamic as
//! general-dynamic.

use firth_irgraph::{Entity, EntityKind, Global, Linkage, TlsModel, Visibility};
use rustc_hash::FxHashSet;

use super::{Patterns, Selector};

/// The rows of the table above.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Direct,
    Got,
    InitialExec,
    GeneralDynamic,
}

impl<'a, I: Patterns> Selector<'a, I> {
    pub(crate) fn reach(&self, entity: Entity) -> Reach {
        match self.variable_behind(entity).filter(|variable| variable.thread_local) {
            None if self.is_dso_local(entity) => Reach::Direct,
            None => Reach::Got,
            Some(variable) if self.is_in_static_tls(entity, variable) => Reach::InitialExec,
            Some(_) => Reach::GeneralDynamic,
        }
    }

    /// Whether the entity is certain to be in the module that is being linked. A weak one may be absent.
    fn is_dso_local(&self, entity: Entity) -> bool {
        let data = self.declarations.entity(entity);
        let cannot_be_preempted = data.dso_local || data.visibility != Visibility::Default;
        data.linkage.is_local() || (cannot_be_preempted && data.linkage != Linkage::Weak)
    }

    /// The variable that the entity is, or that it is an alias of.
    fn variable_behind(&self, mut entity: Entity) -> Option<&'a Global> {
        let declarations = self.declarations;
        let mut aliases = FxHashSet::default();
        loop {
            match &declarations.entity(entity).kind {
                EntityKind::Global(global) => return Some(global),
                EntityKind::Alias(value) if aliases.insert(entity) => {
                    (entity, _) = declarations.constants().as_address(*value)?;
                }
                _ => return None,
            }
        }
    }

    /// Whether a thread-local is certain to be in the block that each thread starts with. That block has little room
    /// to spare, so `dlopen` refuses a library that needs a place there.
    fn is_in_static_tls(&self, entity: Entity, variable: &Global) -> bool {
        let declarations = self.declarations;
        let may_be_library =
            declarations.target_flag("PIC Level") > 0 && declarations.target_flag("PIE Level") == 0;
        variable.tls_model >= TlsModel::InitialExec || (!may_be_library && self.is_dso_local(entity))
    }
}
