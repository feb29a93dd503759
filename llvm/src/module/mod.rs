//! Everything outside function bodies, read by one thread before any body is.
//!
//! An item may refer to later ones, so the items are read by kind: the target and attribute groups, types,
//! metadata, the names of all entities, and then each entity in full.

mod entities;
mod headers;
mod labels;
mod lines;
mod metadata;
mod named_types;
mod outline;
mod special;
mod target;

use std::borrow::Cow;

use firth_irgraph::{Entity, Location, Mode, Program};
use rustc_hash::FxHashMap;

use self::labels::Labels;
use self::lines::Lines;
use self::metadata::Metadata;
use self::outline::Outline;
use crate::Options;
use crate::syntax::attributes::Behaviour;
use crate::syntax::types::CommonTypes;
use crate::syntax::{Kind, Parser, Result, Token};

pub(crate) struct Module<'a> {
    pub(crate) text: &'a str,
    pub(crate) program: Program,
    pub(crate) common: CommonTypes,
    pub(crate) named_types: FxHashMap<Cow<'a, [u8]>, firth_irgraph::Type>,
    /// Functions, globals and aliases by their names in the text. Intrinsics are not among them.
    pub(crate) entities: FxHashMap<Cow<'a, [u8]>, Entity>,
    pub(crate) attribute_groups: FxHashMap<u32, Behaviour>,
    pub(crate) labels: Labels<'a>,
    pub(crate) metadata: Metadata<'a>,
    pub(crate) lines: Option<Lines>,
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
        let program = target::empty_program(text, outline.items(), options.default_target)?;
        let mut module = Self {
            text,
            common: CommonTypes::new(program.types()),
            program,
            named_types: FxHashMap::default(),
            entities: FxHashMap::default(),
            attribute_groups: FxHashMap::default(),
            labels: Labels::default(),
            metadata: Metadata::new(text, std::mem::take(&mut outline.metadata))?,
            lines: None,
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
        module.metadata.declare(&mut module.program);
        let definitions = module.read_entities(&entities)?;
        Ok((module, definitions))
    }

    /// Has nodes located in the text, whose name this is, unless its debug information names a source.
    pub(crate) fn locate_in_text(&mut self, file_name: &str) {
        if self.program.source_files().is_empty() {
            self.lines = self.program.add_source_file(file_name).map(|file| Lines::new(file, self.text));
        }
    }

    /// The mode of offsets and sizes.
    pub(crate) fn index_mode(&self) -> Mode {
        self.program.data_layout().index_mode()
    }

    /// Reads an item that is neither a type nor an entity.
    fn read_setting(&mut self, item: &[Token]) -> Result<()> {
        let mut p = Parser::new(self, item);
        let first = p.advance();
        match p.text(first) {
            "source_filename" => {
                p.expect(Kind::Equals)?;
                let name = p.string()?;
                p.expect(Kind::End)?;
                self.program.source_name = Some(name);
            }
            "target" => p.target()?,
            "module" => {
                p.expect_word("asm")?;
                let line = p.string()?;
                p.expect(Kind::End)?;
                self.program.assembly.push(line);
            }
            "attributes" => {
                let name = p.expect(Kind::AttributeGroup)?;
                let number = name.number(self.text).ok_or_else(|| p.blame(name, "is out of range"))?;
                p.expect(Kind::Equals)?;
                let group = p.attribute_group()?;
                p.expect(Kind::End)?;
                self.attribute_groups.insert(number, group);
            }
            _ if first.kind == Kind::Comdat => p.comdat()?,
            _ => return Err(p.unsupported(first)),
        }
        Ok(())
    }
}

impl Parser<'_> {
    /// What follows the name of a comdat.
    fn comdat(&mut self) -> Result<()> {
        self.expect(Kind::Equals)?;
        self.expect_word("comdat")?;
        if !self.eat_word("any") {
            return Err(self.blame(self.peek(), "is not a supported kind of comdat"));
        }
        self.expect(Kind::End).map(drop)
    }
}
