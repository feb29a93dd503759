//! A first look at a body's tokens: its names, its blocks and their order, and which slots can be variables.
//!
//! It is lenient. What is malformed here is reported when the instruction is read in full.

use std::borrow::Cow;
use std::ops::Range;

use firth_irgraph::Mode;
use memchr::{memchr2, memmem};
use rustc_hash::FxHashMap;

use crate::module::{Definition, Module};
use crate::syntax::lexer::Lexer;
use crate::syntax::{Kind, Parser, Result, Token, error};

/// Gives the values and labels of one function dense indices.
#[derive(Default)]
struct Names<'a> {
    numbered: Vec<Option<u32>>,
    named: FxHashMap<Cow<'a, [u8]>, u32>,
}

/// How a value or label is mentioned.
#[derive(Clone, Copy, Default)]
pub(super) struct Local {
    pub(super) is_defined: bool,
    /// The block that it labels.
    pub(super) block: Option<u32>,
    /// Its uses, but for those as the address of a plain access, in a lifetime marker or in debug information.
    other_uses: u32,
    /// The mode of the first plain access through it. One in another mode counts as another use.
    accessed_as: Option<Mode>,
}

impl Local {
    /// Whether a slot at this address is only ever loaded and stored whole, and if so in which mode.
    pub(super) fn only_accessed_as(&self) -> Option<Option<Mode>> {
        (self.other_uses == 0).then_some(self.accessed_as)
    }
}

pub(super) struct Block {
    /// Its label, which the entry block may lack.
    pub(super) name: Option<Token>,
    /// The positions of its instructions' tokens.
    pub(super) tokens: Range<usize>,
    successors: Range<usize>,
    pub(super) landing_pad: Option<usize>,
    pub(super) ends_indirectly: bool,
    pub(super) is_reachable: bool,
    /// Its number in a `Symbol::Label`, if its address is taken.
    pub(super) label: Option<u32>,
}

#[derive(Default)]
pub(super) struct Plan {
    /// For each token that is a name, its index in `locals`.
    indices: Vec<u32>,
    pub(super) locals: Vec<Local>,
    /// The index in `locals` of each parameter.
    pub(super) parameters: Vec<usize>,
    /// The string by which debug information names a local, by its index in `locals`.
    pub(super) variable_names: FxHashMap<usize, Token>,
    /// In the order of the text. The first is the entry.
    pub(super) blocks: Vec<Block>,
    /// The positions of the tokens that name successors, block after block.
    edges: Vec<usize>,
    /// The reachable blocks in reverse postorder, in which a definition comes before the uses it dominates.
    pub(super) order: Vec<usize>,
}

impl Plan {
    pub(super) fn new<'a>(
        module: &'a Module<'a>,
        tokens: &'a [Token],
        definition: &Definition,
    ) -> Result<Self> {
        let p = Parser::new(&module.scope, tokens);
        let mut scan = Scan { p, module, tokens, names: Names::default(), plan: Self::default() };
        scan.index_names(definition)?;
        scan.find_blocks_and_accesses();
        scan.read_debug_records(definition.body);
        scan.number_labels(definition)?;
        scan.check_edges()?;
        scan.plan.order_blocks();
        Ok(scan.plan)
    }

    /// Enough for nine in ten of clang's functions until they are compiled, so that few graphs are moved to grow.
    pub(super) fn expected_nodes(&self) -> usize {
        self.indices.len() / 8 + 3 * self.blocks.len() + 10
    }

    /// The index in `locals` of the name at this position.
    #[inline]
    pub(super) fn index(&self, position: usize) -> usize {
        self.indices[position] as usize
    }

    /// The block that the name at this position labels.
    pub(super) fn block_at(&self, position: usize) -> Option<usize> {
        self.locals[self.index(position)].block.map(|block| block as usize)
    }

    /// The block at the end of each edge. An `indirectbr` cannot go to a block whose address is not taken.
    pub(super) fn successors(&self, block: usize) -> impl DoubleEndedIterator<Item = usize> {
        let Block { ref successors, ends_indirectly, .. } = self.blocks[block];
        let targets = self.edges[successors.clone()].iter().filter_map(|&position| self.block_at(position));
        targets.filter(move |&target| !ends_indirectly || self.blocks[target].label.is_some())
    }

    /// Makes every block count as unreachable, so that they are read in the order of the text.
    pub(super) fn forget_order(&mut self) {
        self.order.clear();
        self.blocks.iter_mut().for_each(|block| block.is_reachable = false);
    }

    /// Searching the last successor first keeps the order close to that of the source.
    fn order_blocks(&mut self) {
        let mut pending = vec![(0, false)];
        while let Some((block, is_finished)) = pending.pop() {
            if is_finished {
                self.order.push(block);
            } else if !std::mem::replace(&mut self.blocks[block].is_reachable, true) {
                pending.push((block, true));
                pending.extend(self.successors(block).map(|successor| (successor, false)));
            }
        }
        self.order.reverse();
    }
}

struct Scan<'a> {
    p: Parser<'a>,
    module: &'a Module<'a>,
    tokens: &'a [Token],
    names: Names<'a>,
    plan: Plan,
}

impl Scan<'_> {
    fn numbered(&mut self, number: u32) -> usize {
        let (locals, numbered) = (&mut self.plan.locals, &mut self.names.numbered);
        // Numbers may have gaps, but a few huge ones must not cost memory.
        let index = if number as usize > self.tokens.len() {
            self.names.named.entry(number.to_string().into_bytes().into()).or_insert(locals.len() as u32)
        } else {
            if numbered.len() <= number as usize {
                numbered.resize(2 * number as usize + 16, None);
            }
            numbered[number as usize].get_or_insert(locals.len() as u32)
        };
        if *index as usize == locals.len() {
            locals.push(Local::default());
        }
        *index as usize
    }

    fn index(&mut self, name: Token) -> usize {
        if let Some(number) = name.number(self.p.scope.text) {
            return self.numbered(number);
        }
        let locals = &mut self.plan.locals;
        let add = || {
            locals.push(Local::default());
            locals.len() as u32 - 1
        };
        *self.names.named.entry(self.p.name(name)).or_insert_with(add) as usize
    }

    fn define(&mut self, name: Token, index: usize) -> Result<()> {
        match std::mem::replace(&mut self.plan.locals[index].is_defined, true) {
            true => Err(self.p.blame(name, "is defined twice")),
            false => Ok(()),
        }
    }

    /// Parameters and the entry block take the next number if they have no name.
    fn index_names(&mut self, definition: &Definition) -> Result<()> {
        let mut next = 0u32;
        for &name in &definition.parameters {
            let number = name.map_or(Some(next), |name| name.number(self.p.scope.text));
            let index = match name {
                Some(name) => self.index(name),
                None => self.numbered(next),
            };
            next = number.map_or(next, |number| number.saturating_add(1));
            self.define(name.unwrap_or(definition.body), index)?;
            self.plan.parameters.push(index);
        }
        if self.tokens[0].kind != Kind::Label {
            let entry = self.numbered(next);
            self.begin_block(entry, 0);
        }
        self.plan.indices = vec![0; self.tokens.len()];
        self.plan.locals.reserve(self.tokens.len() / 8);
        for (position, &token) in self.tokens.iter().enumerate() {
            if token.kind == Kind::Local || (token.kind == Kind::Label && token.depth == 0) {
                let index = self.index(token);
                self.plan.indices[position] = index as u32;
                if token.kind == Kind::Label || self.tokens[position + 1].kind == Kind::Equals {
                    self.define(token, index)?;
                } else {
                    self.plan.locals[index].other_uses += 1;
                }
            }
        }
        Ok(())
    }

    fn begin_block(&mut self, label: usize, start: usize) {
        let plan = &mut self.plan;
        if let Some(previous) = plan.blocks.last_mut() {
            previous.tokens.end = start - 1;
        }
        plan.locals[label].block = Some(plan.blocks.len() as u32);
        plan.blocks.push(Block {
            name: start.checked_sub(1).map(|label| self.tokens[label]),
            tokens: start..self.tokens.len() - 1,
            successors: plan.edges.len()..plan.edges.len(),
            landing_pad: None,
            ends_indirectly: false,
            is_reachable: false,
            label: None,
        });
    }

    fn find_blocks_and_accesses(&mut self) {
        let mut casts = Vec::new();
        while !self.p.at(Kind::End) {
            let (position, token) = (self.p.position, self.p.advance());
            let block = self.plan.blocks.last_mut();
            match (token.kind, block) {
                (Kind::Label, _) if token.depth == 0 => {
                    self.begin_block(self.plan.index(position), position + 1)
                }
                (Kind::Word, Some(block)) => match self.p.text(token) {
                    "load" => _ = self.plain_access(false),
                    "store" => _ = self.plain_access(true),
                    "label" if self.p.at(Kind::Local) => {
                        self.plan.edges.push(position + 1);
                        block.successors.end += 1;
                    }
                    "landingpad" => block.landing_pad = Some(position),
                    "indirectbr" => block.ends_indirectly = true,
                    "bitcast" => casts.extend(self.pointer_cast(position)),
                    _ => {}
                },
                (Kind::Global, _) => self.marker(token),
                _ => {}
            }
        }
        // With typed pointers, a lifetime marker takes the slot's address through a cast.
        for (cast, operand) in casts {
            if self.plan.locals[cast].only_accessed_as() == Some(None) {
                self.excuse(operand);
            }
        }
    }

    fn excuse(&mut self, local: usize) {
        let uses = &mut self.plan.locals[local].other_uses;
        *uses = uses.saturating_sub(1);
    }

    /// Takes a type and the name after it.
    fn typed_local(&mut self) -> Option<usize> {
        self.p.ty().ok()?;
        self.p.eat(Kind::Local).then(|| self.plan.index(self.p.position - 1))
    }

    fn plain_access(&mut self, is_store: bool) -> Option<()> {
        if matches!(self.p.word(), "volatile" | "atomic") {
            return None;
        }
        let (_, mode) = self.p.value_type().ok()?;
        if is_store {
            self.p.skip_operand();
        }
        self.p.eat(Kind::Comma).then_some(())?;
        let address = self.typed_local()?;
        let is_aggregate = matches!(mode, Mode::Aggregate(_));
        if !is_aggregate && *self.plan.locals[address].accessed_as.get_or_insert(mode) == mode {
            self.excuse(address);
        }
        Some(())
    }

    /// The result and operand of the `bitcast` at this position.
    fn pointer_cast(&mut self, position: usize) -> Option<(usize, usize)> {
        let result = position.checked_sub(2).filter(|&result| self.tokens[result].kind == Kind::Local)?;
        (self.tokens[position - 1].kind == Kind::Equals)
            .then_some((self.plan.index(result), self.typed_local()?))
    }

    /// Notes the arguments of an intrinsic that mentions a slot without using its address.
    fn marker(&mut self, callee: Token) {
        let name = self.p.text(callee);
        let describes_variable = name.starts_with("@llvm.dbg.");
        if !describes_variable && !name.starts_with("@llvm.lifetime.") {
            return;
        }
        let start = self.p.position;
        self.p.skip_group(Kind::OpenParen);
        for position in start..self.p.position {
            if self.tokens[position].kind == Kind::Local {
                self.excuse(self.plan.index(position));
            }
        }
        if describes_variable {
            self.name_variable(&self.tokens[start..self.p.position]);
        }
    }

    /// Since LLVM 19, lines such as `#dbg_value(i32 %5, !9, !DIExpression(), !10)` describe variables. They are a
    /// good part of a body and are not among its tokens.
    fn read_debug_records(&mut self, body: Token) {
        let (text, body) = (self.p.scope.text, body.span());
        let mut record = Vec::new();
        for found in memmem::find_iter(&text.as_bytes()[body.clone()], "#dbg_") {
            let start = body.start + found + "#".len();
            let line_length = memchr2(b'\n', b'\r', &text.as_bytes()[start..body.end]);
            record.clear();
            record.extend(Lexer::new(text, start..line_length.map_or(body.end, |length| start + length)));
            self.name_variable(&record);
        }
    }

    /// Notes the name in the arguments of a debug record or intrinsic, if they say that a local is a whole variable.
    fn name_variable(&mut self, arguments: &[Token]) {
        let mut arguments = arguments.split(|token| token.kind == Kind::Comma && token.depth == 1);
        let (Some([.., value]), Some([.., variable]), Some(expression)) =
            (arguments.next(), arguments.next(), arguments.next())
        else {
            return;
        };
        let is_whole = expression.iter().all(|token| token.depth <= 1);
        if value.kind != Kind::Local || !is_whole {
            return;
        }
        let local = self.index(*value);
        if !self.plan.variable_names.contains_key(&local)
            && let Some(name) = self.module.metadata.variable_name(*variable)
        {
            self.plan.variable_names.insert(local, name);
        }
    }

    fn number_labels(&mut self, definition: &Definition) -> Result<()> {
        for (number, mention) in self.p.scope.labels.mentions(definition.function) {
            let index = self.index(mention);
            let block = self.plan.locals[index].block;
            let block = block.ok_or_else(|| self.p.blame(mention, "is not a block of that function"))?;
            self.plan.blocks[block as usize].label = Some(number);
        }
        Ok(())
    }

    fn check_edges(&self) -> Result<()> {
        self.plan.edges.iter().try_for_each(|&position| match self.plan.block_at(position) {
            None => Err(self.p.blame(self.tokens[position], "is not a block of this function")),
            Some(0) => Err(error(self.tokens[position], "the entry block cannot be jumped to")),
            Some(_) => Ok(()),
        })
    }
}
