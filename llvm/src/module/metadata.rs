//! Source locations and names, type-based alias tags and branch weights.
//!
//! A node is lexed when something asks for it, and most never are. Only files and alias tags are read in
//! advance, because they add to the program's declarations. A node of an unknown form tells nothing.

use firth_irgraph::{AliasTag, AliasTagData, AliasType, AliasTypeData, Location, Name, Program, SourceFile};
use rustc_hash::FxHashMap;

use super::outline::NamedMetadata;
use crate::syntax::lexer::Lexer;
use crate::syntax::{Kind, Result, Token, error};

pub(crate) struct Metadata<'a> {
    text: &'a str,
    /// The number and offset of each node, sorted.
    nodes: Vec<(u32, u32)>,
    files: FxHashMap<u32, SourceFile>,
    tags: FxHashMap<u32, AliasTag>,
}

/// The alias type of each node that has been visited; `None` during the visit, and if it is not one.
type AliasTypeCache = FxHashMap<u32, Option<AliasType>>;

impl<'a> Metadata<'a> {
    pub(super) fn new(text: &'a str, mut nodes: Vec<(u32, u32)>) -> Result<Self> {
        nodes.sort_unstable();
        if let Some(&[_, (number, offset)]) =
            nodes.array_windows().find(|[first, second]| first.0 == second.0)
        {
            let at = Token::new(Kind::Stray, offset as usize - 1..offset as usize);
            return Err(error(at, format!("`!{number}` is defined twice")));
        }
        Ok(Self { text, nodes, files: FxHashMap::default(), tags: FxHashMap::default() })
    }

    /// Adds the source files and alias tags to the program.
    pub(super) fn declare(&mut self, program: &mut Program) {
        let mut alias_types = AliasTypeCache::default();
        for &(number, offset) in &self.nodes {
            match self.text.as_bytes()[offset as usize..].trim_ascii_start() {
                [b'!', b'{', b'!', b'0'..=b'9', ..] => {
                    let tag = self.read_tag(number, program, &mut alias_types);
                    self.tags.extend(tag.map(|tag| (number, tag)));
                }
                node if node.starts_with(b"!DIFile(") => {
                    let file = self.read_path(number).and_then(|path| program.add_source_file(path));
                    self.files.extend(file.map(|file| (number, file)));
                }
                _ => {}
            }
        }
    }

    fn offset(&self, node: u32) -> Option<usize> {
        let position = match self.nodes.get(node as usize) {
            Some(&(number, _)) if number == node => node as usize,
            _ => self.nodes.binary_search_by_key(&node, |&(number, _)| number).ok()?,
        };
        Some(self.nodes[position].1 as usize)
    }

    /// The number of the node that a token such as `!7` refers to.
    pub(crate) fn resolve(&self, reference: Token) -> Result<u32> {
        let node = reference.number(self.text).filter(|&node| self.offset(node).is_some());
        node.ok_or_else(|| error(reference, format!("`{}` is not defined", reference.text(self.text))))
    }

    fn reference(&self, token: Token) -> Option<u32> {
        token.number(self.text).filter(|_| token.kind == Kind::MetadataNumber)
    }

    fn integer<T: std::str::FromStr>(&self, token: Token) -> Option<T> {
        token.text(self.text).parse().ok()
    }

    /// The tokens directly within a node's brackets.
    fn contents(&self, node: u32) -> impl Iterator<Item = Token> {
        self.contents_at(self.offset(node).unwrap_or(self.text.len()))
    }

    fn contents_at(&self, start: usize) -> impl Iterator<Item = Token> {
        let tokens = Lexer::new(self.text, start..self.text.len());
        tokens.take_while(|token| token.depth > 0 || !token.kind.closes()).filter(|token| token.depth == 1)
    }

    /// The references in a named list.
    pub(super) fn entries(&self, list: &NamedMetadata) -> Vec<Token> {
        self.contents_at(list.offset).filter(|token| token.kind == Kind::MetadataNumber).collect()
    }

    /// The strings, integers and references in a tuple.
    pub(super) fn operands(&self, node: u32) -> Vec<Token> {
        let is_operand =
            |token: &Token| matches!(token.kind, Kind::String | Kind::Integer | Kind::MetadataNumber);
        self.contents(node).filter(is_operand).collect()
    }

    /// The first token of each of these fields.
    fn fields<const N: usize>(&self, node: u32, labels: [&str; N]) -> [Option<Token>; N] {
        let (mut values, mut tokens) = ([None; N], self.contents(node));
        while values.iter().any(Option::is_none)
            && let Some(label) = tokens.find(|token| token.kind == Kind::Label)
        {
            if let Some(position) = labels.iter().position(|&wanted| wanted == label.text(self.text)) {
                values[position] = tokens.next();
            }
        }
        values
    }

    fn read_path(&self, node: u32) -> Option<Name> {
        let fields = self.fields(node, ["filename:", "directory:"]);
        let [file, directory] = fields.map(|field| field.filter(|token| token.kind == Kind::String));
        let file = file?.name(self.text);
        let directory = directory.map(|directory| directory.name(self.text)).unwrap_or_default();
        let is_whole = directory.is_empty() || file.starts_with(b"/");
        Some(if is_whole { Name::from(&*file) } else { Name::from(&*[directory, file].join(&b'/')) })
    }

    fn file(&self, reference: Token) -> Option<SourceFile> {
        self.files.get(&self.reference(reference)?).copied()
    }

    /// The place that a `DILocation` names. `scopes` remembers the file of each scope.
    pub(crate) fn location(
        &self,
        node: u32,
        scopes: &mut FxHashMap<u32, Option<SourceFile>>,
    ) -> Option<Location> {
        let [line, column, scope] = self.fields(node, ["line:", "column:", "scope:"]);
        let scope = self.reference(scope?)?;
        let file = scopes.entry(scope).or_insert_with(|| self.file(self.fields(scope, ["file:"])[0]?));
        Location::new(
            (*file)?,
            self.integer(line?)?,
            column.and_then(|token| self.integer(token)).unwrap_or(0),
        )
    }

    /// Where a `DISubprogram` or the variable of a `DIGlobalVariableExpression` is declared.
    pub(super) fn declaration(&self, node: u32) -> Option<Location> {
        let variable = self.contents(node).next().filter(|first| first.text(self.text) == "var:");
        let node = if variable.is_some() { self.reference(self.contents(node).nth(1)?)? } else { node };
        let [file, line] = self.fields(node, ["file:", "line:"]);
        Location::new(self.file(file?)?, self.integer(line?)?, 0)
    }

    /// The string that names the `DILocalVariable` that a token refers to.
    pub(crate) fn variable_name(&self, reference: Token) -> Option<Token> {
        let [name] = self.fields(self.reference(reference)?, ["name:"]);
        name.filter(|name| name.kind == Kind::String)
    }

    /// The numbers of a `branch_weights` node.
    pub(crate) fn weights(&self, node: u32) -> Option<Vec<u32>> {
        let operands = self.operands(node);
        let numbers = operands.iter().filter(|token| token.kind == Kind::Integer);
        (operands.first()?.text(self.text) == "\"branch_weights\"").then(|| {
            numbers.filter_map(|&token| self.integer(token)).map(|weight: i64| weight as u32).collect()
        })
    }

    pub(crate) fn tag(&self, node: u32) -> Option<AliasTag> {
        self.tags.get(&node).copied()
    }

    fn read_tag(&self, node: u32, program: &mut Program, cache: &mut AliasTypeCache) -> Option<AliasTag> {
        let &[base, access, offset] = self.operands(node).first_chunk()?;
        let offset = self.integer(offset)?;
        let base = self.alias_type(self.reference(base)?, program, cache)?;
        let access = self.alias_type(self.reference(access)?, program, cache)?;
        Some(program.alias_types.add_tag(AliasTagData::new(base, access, offset)))
    }

    fn alias_type(&self, root: u32, program: &mut Program, cache: &mut AliasTypeCache) -> Option<AliasType> {
        let mut pending = vec![(root, false)];
        while let Some((node, members_are_done)) = pending.pop() {
            if members_are_done {
                let data = self.alias_type_data(node, cache);
                cache.insert(node, data.map(|data| program.alias_types.add_type(data)));
            } else if let std::collections::hash_map::Entry::Vacant(entry) = cache.entry(node) {
                entry.insert(None);
                pending.push((node, true));
                pending.extend(self.contents(node).filter_map(|token| Some((self.reference(token)?, false))));
            }
        }
        cache[&root]
    }

    fn alias_type_data(&self, node: u32, cache: &AliasTypeCache) -> Option<AliasTypeData> {
        let operands = self.operands(node);
        let (name, members) = operands.split_first().filter(|(name, _)| name.kind == Kind::String)?;
        let member = |pair: &[Token]| {
            let offset = pair.get(1).map_or(Some(0), |&offset| self.integer(offset))?;
            Some((offset, (*cache.get(&self.reference(pair[0])?)?)?))
        };
        let members = members.chunks(2).map(member).collect::<Option<_>>()?;
        Some(AliasTypeData::new(Name::from(&*name.name(self.text)), members))
    }
}
