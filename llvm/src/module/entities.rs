//! Functions, globals and aliases: first all their names, and then each in full.

use firth_irgraph::{Entity, EntityData, EntityKind, Global, Linkage, Name};
use rustc_hash::FxHashSet;

use super::headers::{self, Header};
use super::{Definition, Module};
use crate::syntax::labels::Labels;
use crate::syntax::{Kind, Parser, Result, Scope, Token, error};

/// An item that declares or defines an entity.
struct Item<'t> {
    tokens: &'t [Token],
    name: Token,
    is_definition: bool,
    is_function: bool,
}

impl<'t> Item<'t> {
    fn new(text: &str, tokens: &'t [Token]) -> Result<Self> {
        let name = tokens.iter().find(|token| token.kind == Kind::Global);
        let name = *name.ok_or_else(|| error(tokens[0], "the function has no name"))?;
        let is_function = tokens[0].kind != Kind::Global;
        let is_definition = match is_function {
            true => tokens[0].text(text) == "define",
            false => !matches!(tokens[2].text(text), "external" | "extern_weak"),
        };
        Ok(Self { tokens, name, is_definition, is_function })
    }
}

impl Module<'_> {
    pub(super) fn read_entities(&mut self, items: &[&[Token]]) -> Result<Vec<Definition>> {
        let text = self.scope.text;
        let items: Vec<Item> = items.iter().map(|tokens| Item::new(text, tokens)).collect::<Result<_>>()?;
        let (special, items): (Vec<Item>, Vec<Item>) =
            items.into_iter().partition(|item| item.name.name(text).starts_with(b"llvm."));

        let (mut entities, mut defined) = (Vec::with_capacity(items.len()), FxHashSet::default());
        for item in &items {
            entities.push(add_name(&mut self.scope, item, &mut defined)?);
        }
        self.scope.labels = find_labels(&self.scope, &items, &entities);

        let mut definitions = Vec::new();
        for (item, entity) in items.iter().zip(entities) {
            let Header { mut data, parameters, body } = headers::read(self, item.tokens, item.name)?;
            if let Some(body) = body {
                definitions.push(Definition { function: entity, parameters, location: data.location, body });
            }
            data.interposable = self.allows_interposition
                && item.is_definition
                && data.linkage == Linkage::External
                && !data.dso_local;
            if item.is_definition || !defined.contains(&entity) {
                *self.scope.program.entity_mut(entity) = data;
            }
        }

        for item in special {
            if item.is_function && !item.is_definition {
                self.declare_intrinsic(item.tokens, item.name)?;
            } else {
                self.read_special(item.tokens, item.name, &defined)?;
            }
        }
        Ok(definitions)
    }
}

/// Makes the entity of an item, so far without its type and attributes.
fn add_name(scope: &mut Scope, item: &Item, defined: &mut FxHashSet<Entity>) -> Result<Entity> {
    let name = item.name.name(scope.text);
    // A leading 1 marks a name from `asm("name")`. Another item may have the same name without the mark.
    let symbol = match item.name.number(scope.text) {
        Some(number) => Name::from(format!("__unnamed_{number}")),
        None => Name::from(name.strip_prefix(b"\x01").unwrap_or(&name)),
    };
    let entity = scope.program.find(&symbol).unwrap_or_else(|| {
        let data = EntityData::new(scope.common.pointer, EntityKind::Global(Global::default()));
        scope.program.add_entity(symbol, data)
    });
    let name_is_taken = scope.entities.insert(name, entity).is_some();
    if name_is_taken || (item.is_definition && !defined.insert(entity)) {
        return Err(Parser::new(scope, item.tokens).blame(item.name, "is defined twice"));
    }
    Ok(entity)
}

fn find_labels<'a>(scope: &Scope<'a>, items: &[Item], entities: &[Entity]) -> Labels<'a> {
    let with_bodies = items.iter().zip(entities).filter(|(item, _)| item.is_function && item.is_definition);
    let with_bodies: FxHashSet<Entity> = with_bodies.map(|(_, &entity)| entity).collect();
    Labels::find(scope.text, |name| {
        let function = *scope.entities.get(&name.name(scope.text))?;
        with_bodies.contains(&function).then_some(function)
    })
}
