//! Everything outside function bodies, read by one thread before any body is.
//!
//! An item may refer to later ones, so the items are read by kind: the target, attribute groups, types, metadata,
//! the names of all entities, and then each entity in full.

mod attributes;
mod entities;
mod flags;
mod headers;
pub(crate) mod intrinsics;
mod lines;
mod metadata;
mod named_types;
mod outline;
mod producer;
mod special;
mod target;

use firth_irgraph::{Entity, Location};
use rustc_hash::FxHashMap;

use self::intrinsics::StandIn;
use self::lines::Lines;
use self::metadata::Metadata;
use self::outline::Outline;
use self::producer::Producer;
use crate::Options;
use crate::syntax::{Kind, Parser, Result, Scope, Token};

pub(crate) struct Module<'a> {
    pub(crate) scope: Scope<'a>,
    pub(crate) metadata: Metadata<'a>,
    /// What is called in the place of each intrinsic that does not become plain nodes, by its name as written.
    pub(crate) stand_ins: FxHashMap<&'a str, StandIn>,
    pub(crate) lines: Option<Lines>,
    /// The module flag of `-fsemantic-interposition` is set.
    allows_interposition: bool,
    /// It declares `llvm.lifetime.start`.
    marks_lifetimes: bool,
}

/// A function whose body is still to be read.
pub(crate) struct Definition {
    pub(crate) function: Entity,
    /// The name of each parameter that has one.
    pub(crate) parameters: Vec<Option<Token>>,
    pub(crate) location: Option<Location>,
    pub(crate) body: Token,
}

impl<'a> Module<'a> {
    pub(crate) fn read(text: &'a str, options: &Options) -> Result<(Self, Vec<Definition>)> {
        target::check_is_text(text)?;
        let mut outline = Outline::new(text)?;
        let metadata = Metadata::new(text, std::mem::take(&mut outline.metadata))?;
        let producer = Producer::of(text, &metadata, &outline.named_metadata);
        let program = target::empty_program(text, outline.items(), options.default_target, producer)?;
        let mut module = Self {
            scope: Scope::new(text, program),
            metadata,
            stand_ins: FxHashMap::default(),
            lines: None,
            allows_interposition: false,
            marks_lifetimes: false,
        };
        let (mut types, mut entities) = (Vec::new(), Vec::new());
        for item in outline.items() {
            match (item[0].kind, item[0].text(text)) {
                (Kind::Local, _) => types.push(item),
                (Kind::Global, _) | (_, "define" | "declare") => entities.push(item),
                _ => module.read_setting(item)?,
            }
        }
        module.read_named_types(&types)?;
        module.metadata.declare(&mut module.scope.program);
        module.read_named_metadata(&outline.named_metadata)?;
        let definitions = module.read_entities(&entities)?;
        module.allow_for(producer, &definitions, options);
        Ok((module, definitions))
    }

    /// Has nodes located in the text, whose name this is, unless its debug information names a source.
    pub(crate) fn locate_in_text(&mut self, file_name: &str) {
        let Scope { program, text, .. } = &mut self.scope;
        if program.source_files().is_empty() {
            self.lines = program.add_source_file(file_name).map(|file| Lines::new(file, text));
        }
    }

    /// Reads an item that is neither a type nor an entity.
    fn read_setting(&mut self, item: &[Token]) -> Result<()> {
        let mut p = Parser::new(&self.scope, item);
        let first = p.advance();
        match p.text(first) {
            "source_filename" => {
                p.expect(Kind::Equals)?;
                let name = p.string()?;
                p.expect(Kind::End)?;
                self.scope.program.source_name = Some(name);
            }
            "target" => p.target()?,
            "module" => {
                p.expect_word("asm")?;
                let line = p.string()?;
                p.expect(Kind::End)?;
                self.scope.program.assembly.push(line);
            }
            "attributes" => {
                let name = p.expect(Kind::AttributeGroup)?;
                let number = name.number(self.scope.text).ok_or_else(|| p.blame(name, "is out of range"))?;
                p.expect(Kind::Equals)?;
                let group = p.attribute_group()?;
                p.expect(Kind::End)?;
                self.scope.attribute_groups.entry(number).or_default().extend(group);
            }
            _ if first.kind == Kind::Comdat => {
                p.expect(Kind::Equals)?;
                p.expect_word("comdat")?;
                p.expect_word("any")?;
                p.expect(Kind::End)?;
            }
            _ => return Err(p.unsupported(first)),
        }
        Ok(())
    }
}
