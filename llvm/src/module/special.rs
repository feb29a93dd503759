//! The globals whose names begin with `llvm.`. They speak to the compiler, and make no entities of their own.

use firth_irgraph::{Constant, Entity, Hook, Linkage, Program, Scalar};
use rustc_hash::FxHashSet;

use super::Module;
use crate::syntax::{Kind, Parser, Result, Token, error};

impl Module<'_> {
    /// `defined` has the entities that the module defines.
    pub(super) fn read_special(
        &mut self,
        tokens: &[Token],
        token: Token,
        defined: &FxHashSet<Entity>,
    ) -> Result<()> {
        let mut p = Parser::new(&self.scope, tokens);
        let name = token.text(self.scope.text);
        let malformed = || error(token, format!("`{name}` is malformed"));
        match name {
            "@llvm.used" | "@llvm.compiler.used" => {
                for element in p.special_list()? {
                    let entity = self.scope.program.constants().as_entity(element).ok_or_else(malformed)?;
                    let data = self.scope.program.entity_mut(entity);
                    data.retained = true;
                    data.linker_retained |= name == "@llvm.used";
                }
            }
            "@llvm.global_ctors" | "@llvm.global_dtors" => {
                let entries = p.special_list()?;
                let program = &mut self.scope.program;
                let hooks: Option<Vec<Hook>> =
                    entries.into_iter().map(|entry| hook(program, entry)).collect();
                let mut hooks = hooks.ok_or_else(malformed)?;
                // If another module has the definition of a hook's key, that module runs its own hook.
                let is_emitted_here = |key: Entity| {
                    defined.contains(&key) && program.entity(key).linkage != Linkage::AvailableExternally
                };
                hooks.retain(|hook| hook.key.is_none_or(is_emitted_here));
                match name {
                    "@llvm.global_ctors" => program.constructors = hooks,
                    _ => program.destructors = hooks,
                }
            }
            // It holds the texts of `__attribute__((annotate))`, which only LLVM's plugins read.
            "@llvm.global.annotations" => {}
            _ => return Err(p.unsupported(token)),
        }
        Ok(())
    }
}

/// Reads `{ i32 priority, ptr function, ptr key }`, in which the key may be null.
fn hook(program: &Program, entry: Constant) -> Option<Hook> {
    let constants = program.constants();
    let priority = constants.as_scalar(program.const_element(entry, 0)?).and_then(Scalar::to_u64)?;
    let function = constants.as_entity(program.const_element(entry, 1)?)?;
    program.entity(function).as_function()?;
    let mut hook = Hook::new(function, priority.try_into().unwrap_or(u16::MAX));
    let key = program.const_element(entry, 2)?;
    if !constants.is_zero(key) {
        hook.key = Some(constants.as_entity(key)?);
    }
    Some(hook)
}

impl Parser<'_> {
    /// The elements of an `appending` global.
    fn special_list(&mut self) -> Result<Vec<Constant>> {
        self.expect(Kind::Global)?;
        self.expect(Kind::Equals)?;
        self.expect_word("appending")?;
        if !self.eat_word("constant") {
            self.expect_word("global")?;
        }
        self.ty()?;
        if self.eat_word("zeroinitializer") {
            return Ok(Vec::new());
        }
        self.expect(Kind::OpenBracket)?;
        self.list(Kind::CloseBracket, Self::typed_constant)
    }
}
