//! The symbols that a file defines or uses.

use std::borrow::Cow;

use firth_irgraph::{Declarations, Entity, EntityKind, Linkage, Reference, Run, Visibility};
use object::elf::{self, SymbolBind, SymbolType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{is_weak, linkage, symbol_name};
use super::sections::Position;
use super::{Sym, Unwritable};

pub(super) struct SymbolData<'a> {
    pub(super) name: Cow<'a, [u8]>,
    pub(super) linkage: Linkage,
    pub(super) visibility: Visibility,
    pub(super) kind: SymbolType,
    pub(super) place: Place,
    pub(super) size: u64,
    /// For an alias: the symbol, itself no alias, that it is so many bytes after.
    pub(super) alias_of: Option<(Sym, i64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Undefined,
    Common { align: u64 },
    At(Position),
}

impl Place {
    pub(super) fn position(self) -> Option<Position> {
        match self {
            Self::At(position) => Some(position),
            _ => None,
        }
    }
}

impl SymbolData<'_> {
    pub(super) fn binding(&self) -> SymbolBind {
        match (self.linkage, self.place) {
            (linkage, _) if linkage.is_local() => elf::STB_LOCAL,
            // Only a declaration that says so may be absent. A common variable that needs a section is weak.
            (Linkage::Weak, _) | (Linkage::Common, Place::At(_)) => elf::STB_WEAK,
            (linkage, Place::At(_)) if is_weak(linkage) => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        }
    }

    /// Whether it is in the symbol table only if a relocation needs it there.
    pub(super) fn is_private(&self) -> bool {
        self.linkage.is_local() && self.name.starts_with(b".L")
    }
}

/// The symbols: first the definitions, then the rest in the order of their first use.
pub(super) struct Symbols<'a> {
    declarations: &'a Declarations,
    symbols: Vec<SymbolData<'a>>,
    indices: FxHashMap<Sym, usize>,
    labels_at_start: FxHashMap<Entity, Vec<u32>>,
    /// The library routines that are called and that the program does not declare.
    routines: Vec<&'static str>,
    /// What is appended to the name of each internal entity that has made way for one of them.
    suffixes: FxHashMap<Entity, String>,
}

impl<'a> Symbols<'a> {
    pub(super) fn new(declarations: &'a Declarations) -> Self {
        Self {
            declarations,
            symbols: Vec::new(),
            indices: FxHashMap::default(),
            labels_at_start: FxHashMap::default(),
            routines: Vec::new(),
            suffixes: FxHashMap::default(),
        }
    }

    pub(super) fn all(&self) -> &[SymbolData<'a>] {
        &self.symbols
    }

    pub(super) fn index(&self, symbol: Sym) -> usize {
        self.indices[&symbol]
    }

    pub(super) fn get(&self, symbol: Sym) -> &SymbolData<'a> {
        &self.symbols[self.index(symbol)]
    }

    /// The function's labels that are used but that its code does not define.
    pub(super) fn labels_at_start(&self, function: Entity) -> &[u32] {
        self.labels_at_start.get(&function).map_or(&[], Vec::as_slice)
    }

    pub(super) fn define(
        &mut self,
        symbol: Sym,
        kind: SymbolType,
        place: Place,
        size: u64,
    ) -> &mut SymbolData<'a> {
        let (name, linkage) = (symbol_name(self.declarations, symbol), linkage(self.declarations, symbol));
        let visibility = match symbol {
            Sym::Entity(entity) if !linkage.is_local() => self.declarations.entity(entity).visibility,
            _ => Visibility::Default,
        };
        self.indices.insert(symbol, self.symbols.len());
        self.symbols.push_mut(SymbolData { name, linkage, visibility, kind, place, size, alias_of: None })
    }

    /// Makes sure that there is a symbol, once all the definitions are in.
    pub(super) fn require(&mut self, symbol: Sym) -> Result<(), Unwritable> {
        let undefined = |entity| Unwritable::Undefined(self.declarations.name(entity).clone());
        let (kind, place) = match symbol {
            _ if self.indices.contains_key(&symbol) => return Ok(()),
            Sym::Runtime(name) => {
                self.routines.push(name);
                (elf::STT_NOTYPE, Place::Undefined)
            }
            Sym::Entity(entity) => {
                let data = self.declarations.entity(entity);
                if data.linkage.is_local() {
                    return Err(undefined(entity));
                }
                let is_thread_local = data.as_global().is_some_and(|global| global.thread_local);
                (if is_thread_local { elf::STT_TLS } else { elf::STT_NOTYPE }, Place::Undefined)
            }
            Sym::Label(function, number) => {
                let start = self.defined(Sym::Entity(function)).filter(|start| start.alias_of.is_none());
                let place = start.ok_or_else(|| undefined(function))?.place;
                self.labels_at_start.entry(function).or_default().push(number);
                (elf::STT_NOTYPE, place)
            }
        };
        self.define(symbol, kind, place, 0);
        Ok(())
    }

    /// The symbol, if it lies in one of the file's sections.
    fn defined(&self, symbol: Sym) -> Option<&SymbolData<'a>> {
        let data = &self.symbols[*self.indices.get(&symbol)?];
        data.place.position().map(|_| data)
    }

    /// Where the symbol lies, if that is in one of the file's sections.
    pub(super) fn position_of(&self, symbol: Sym) -> Option<Position> {
        self.defined(symbol)?.place.position()
    }

    /// Whether this file defines the symbol, be it as a common one.
    pub(super) fn is_defined(&self, symbol: Sym) -> bool {
        self.indices.get(&symbol).is_some_and(|&index| self.symbols[index].place != Place::Undefined)
    }

    pub(super) fn routines(&self) -> impl Iterator<Item = &'static str> {
        self.routines.iter().copied()
    }

    /// Gives an internal entity with a plain name another, by appending a dot and a number.
    pub(super) fn add_suffix(&mut self, entity: Entity) {
        let Some(&index) = self.indices.get(&Sym::Entity(entity)) else { return };
        let name = self.declarations.name(entity).as_bytes();
        let is_free = |suffix: &String| self.declarations.find([name, suffix.as_bytes()].concat()).is_none();
        let suffix = (1..).map(|number| format!(".{number}")).find(is_free).expect("the names are finite");
        self.symbols[index].name.to_mut().extend(suffix.bytes());
        self.suffixes.insert(entity, suffix);
    }

    /// What [`add_suffix`](Self::add_suffix) has appended to the entity's name.
    pub(super) fn suffix(&self, entity: Entity) -> Option<&str> {
        self.suffixes.get(&entity).map(String::as_str)
    }

    /// Defines an alias, and any others that it leads through. Each takes the type of its target's symbol, so that
    /// an alias of a thread-local is one too.
    pub(super) fn define_alias(&mut self, alias: Entity) -> Result<(), Unwritable> {
        let declarations = self.declarations;
        for AliasStep { alias, target, addend } in self.alias_chain(alias)?.into_iter().rev() {
            let &SymbolData { kind, place, size: target_size, alias_of, .. } = self.get(target);
            let (base, base_addend) = alias_of.unwrap_or((target, 0));
            let position = place.position().expect("the chain ends in a section");
            let offset = (position.offset as u32).wrapping_add(addend as u32).into();
            let size = match declarations.types().layout(declarations.entity(alias).ty) {
                Some(layout) if kind != elf::STT_FUNC => layout.size,
                _ => target_size,
            };
            let data =
                self.define(Sym::Entity(alias), kind, Place::At(Position { offset, ..position }), size);
            data.alias_of = Some((base, base_addend.wrapping_add(addend)));
        }
        Ok(())
    }

    /// The steps from an alias to the first symbol that has a place.
    fn alias_chain(&self, first: Entity) -> Result<Vec<AliasStep>, Unwritable> {
        let declarations = self.declarations;
        let leads_nowhere = || Unwritable::Alias(declarations.name(first).clone());
        let mut chain = Vec::new();
        let mut seen = FxHashSet::default();
        let mut current = Sym::Entity(first);
        while self.defined(current).is_none() {
            let Sym::Entity(alias) = current else { return Err(leads_nowhere()) };
            let EntityKind::Alias(value) = declarations.entity(alias).kind else {
                return Err(leads_nowhere());
            };
            if !seen.insert(alias) {
                return Err(leads_nowhere());
            }
            let unwritable = |error| Unwritable::Constant(declarations.name(alias).clone(), error);
            let runs = declarations.flatten(value).map_err(unwritable)?;
            let [Run::Reference(Reference { target, minus: None, addend, .. })] = runs[..] else {
                return Err(leads_nowhere());
            };
            current = Sym::of_address(target);
            chain.push(AliasStep { alias, target: current, addend });
        }
        Ok(chain)
    }
}

/// An alias that lies so many bytes after its target.
struct AliasStep {
    alias: Entity,
    target: Sym,
    addend: i64,
}
