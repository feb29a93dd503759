//! Named types. Each is defined after those that lie within it, whatever their order in the file.

use firth_irgraph::TypeKind;
use rustc_hash::FxHashMap;

use super::Module;
use crate::syntax::lexer::MAX_NESTING;
use crate::syntax::{Kind, Parser, Result, Token, error};

/// Whether the item defines a struct, which is distinct from all others, and not just a name for a type.
fn is_nominal(text: &str, item: &[Token]) -> bool {
    let kind = |position: usize| item.get(position).map(|token| token.kind);
    match kind(3) {
        Some(Kind::OpenBrace) => true,
        Some(Kind::OpenAngle) => kind(4) == Some(Kind::OpenBrace),
        _ => item.get(3).is_some_and(|token| token.text(text) == "opaque"),
    }
}

impl Module<'_> {
    pub(super) fn read_named_types(&mut self, items: &[&[Token]]) -> Result<()> {
        let mut positions = FxHashMap::default();
        for (position, item) in items.iter().enumerate() {
            let name = item[0].name(self.scope.text);
            if positions.insert(name.clone(), position).is_some() {
                return Err(Parser::new(&self.scope, item).blame(item[0], "is defined twice"));
            }
            if is_nominal(self.scope.text, item) {
                let ty = self.scope.program.types_mut().declare(&*name);
                self.scope.named_types.insert(name, ty);
            }
        }
        let text = self.scope.text;
        let parts = |position: usize| {
            let pairs = items[position][1..].windows(2);
            let names = pairs.filter(|pair| pair[0].kind == Kind::Local && pair[1].kind != Kind::Star);
            names.filter_map(|pair| positions.get(&pair[0].name(text)).copied())
        };
        let (mut entered, mut depths) = (vec![false; items.len()], vec![0; items.len()]);
        let mut pending: Vec<(usize, bool)> =
            (0..items.len()).rev().map(|position| (position, false)).collect();
        while let Some((position, parts_are_done)) = pending.pop() {
            if parts_are_done {
                let brackets = items[position].iter().map(|token| usize::from(token.depth)).max();
                let within = parts(position).map(|part| depths[part]).max();
                depths[position] = brackets.unwrap_or(0) + within.unwrap_or(0);
                self.define_type(items[position], depths[position])?;
            } else if !std::mem::replace(&mut entered[position], true) {
                pending.push((position, true));
                pending.extend(parts(position).map(|part| (part, false)));
            }
        }
        Ok(())
    }

    fn define_type(&mut self, item: &[Token], depth: usize) -> Result<()> {
        let mut p = Parser::new(&self.scope, item);
        let token = p.advance();
        if depth > MAX_NESTING {
            return Err(error(token, format!("types are nested more than {MAX_NESTING} deep")));
        }
        p.expect(Kind::Equals)?;
        p.expect_word("type")?;
        let name = token.name(self.scope.text);
        let Some(&ty) = self.scope.named_types.get(&name) else {
            let ty = p.ty()?;
            p.expect(Kind::End)?;
            self.scope.named_types.insert(name, ty);
            return Ok(());
        };
        let kind = if p.eat_word("opaque") { TypeKind::Opaque } else { p.compound_type()? };
        p.expect(Kind::End)?;
        if kind == TypeKind::Opaque {
            return Ok(());
        }
        self.scope.program.types_mut().define(ty, kind).map_err(|cause| error(token, cause.to_string()))
    }
}
