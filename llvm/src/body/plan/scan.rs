//! The passes over a body's tokens that make its plan.

use std::borrow::Cow;

use firth_irgraph::Mode;
use memchr::{memchr2, memmem};
use rustc_hash::FxHashMap;

use super::{Block, Local, Plan, SlotUse};
use crate::module::{Definition, Module};
use crate::syntax::lexer::Lexer;
use crate::syntax::{CommonWord, Kind, Parser, Result, Token, error};

impl Plan {
    /// Makes this the plan of a body.
    pub(in crate::body) fn scan<'a>(
        &'a mut self,
        module: &'a Module<'a>,
        tokens: &'a [Token],
        definition: &Definition,
    ) -> Result<()> {
        self.clear();
        let p = Parser::new(&module.scope, tokens);
        let mut scan = Scan { p, module, tokens, named: FxHashMap::default(), plan: self };
        scan.index_names(definition)?;
        scan.find_blocks_and_accesses();
        scan.read_debug_records(definition.body);
        scan.number_labels(definition)?;
        scan.check_edges()?;
        scan.plan.order_blocks();
        Ok(())
    }
}

struct Scan<'a> {
    p: Parser<'a>,
    module: &'a Module<'a>,
    tokens: &'a [Token],
    /// For each name that is not a small number, its index in the plan's `locals`.
    named: FxHashMap<Cow<'a, [u8]>, u32>,
    plan: &'a mut Plan,
}

fn add_local(locals: &mut Vec<Local>) -> u32 {
    locals.push(Local::default());
    locals.len() as u32 - 1
}

impl<'a> Scan<'a> {
    /// The index in `locals` of the name that is this number.
    #[inline]
    fn numbered(&mut self, number: u32) -> usize {
        match self.plan.numbered.get_mut(number as usize) {
            Some(index) => *index.get_or_insert_with(|| add_local(&mut self.plan.locals)) as usize,
            None => self.named(number.to_string().into_bytes().into()),
        }
    }

    #[inline(never)]
    fn named(&mut self, name: Cow<'a, [u8]>) -> usize {
        *self.named.entry(name).or_insert_with(|| add_local(&mut self.plan.locals)) as usize
    }

    /// The index in `locals` of a name, which is added at its first mention.
    #[inline]
    fn index(&mut self, name: Token) -> usize {
        match name.number(self.p.scope.text) {
            Some(number) => self.numbered(number),
            None => self.named(self.p.name(name)),
        }
    }

    fn define(&mut self, name: Token, index: usize) -> Result<()> {
        match std::mem::replace(&mut self.plan.locals[index].is_defined, true) {
            true => Err(self.p.blame(name, "is defined twice")),
            false => Ok(()),
        }
    }

    /// Parameters and the entry block take the next number if they have no name.
    fn index_names(&mut self, definition: &Definition) -> Result<()> {
        // A definition takes several tokens. Numbers may have gaps, but a few huge ones must not cost memory.
        self.plan.numbered.resize(definition.parameters.len() + self.tokens.len() / 2 + 1, None);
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
        self.plan.indices.resize(self.tokens.len(), 0);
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

    /// Begins the block that this local labels, whose first instruction is at the position `start`.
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
                (Kind::Word, Some(block)) => match token.common {
                    Some(CommonWord::Load) => _ = self.plain_access(false),
                    Some(CommonWord::Store) => _ = self.plain_access(true),
                    Some(CommonWord::Label) if self.p.at(Kind::Local) => {
                        self.plan.edges.push(position + 1);
                        block.successors.end += 1;
                    }
                    Some(CommonWord::LandingPad) => block.landing_pad = Some(position),
                    Some(CommonWord::IndirectBr) => block.ends_indirectly = true,
                    Some(CommonWord::Bitcast) => casts.extend(self.pointer_cast(position)),
                    _ => {}
                },
                (Kind::Global, _) => self.marker(token),
                _ => {}
            }
        }
        // With typed pointers, a lifetime marker takes the slot's address through a cast.
        for (cast, operand) in casts {
            if self.plan.locals[cast].slot_use() == SlotUse::Unaccessed {
                self.excuse(operand);
            }
        }
    }

    /// Takes back one use of a local that was counted as keeping its slot in memory.
    fn excuse(&mut self, local: usize) {
        let uses = &mut self.plan.locals[local].other_uses;
        *uses = uses.saturating_sub(1);
    }

    /// Takes a type and the name after it.
    fn typed_local(&mut self) -> Option<usize> {
        self.p.ty().ok()?;
        self.p.eat(Kind::Local).then(|| self.plan.index(self.p.position - 1))
    }

    /// Reads a `load` or `store` as far as its address, and excuses that if the access is plain.
    fn plain_access(&mut self, is_store: bool) -> Option<()> {
        if matches!(self.p.peek().common, Some(CommonWord::Volatile | CommonWord::Atomic)) {
            return None;
        }
        let (_, mode) = self.p.value_type().ok()?;
        if is_store {
            self.p.skip_operand();
        }
        if !self.p.eat(Kind::Comma) || matches!(mode, Mode::Aggregate(_)) {
            return None;
        }
        let address = self.typed_local()?;
        let local = &mut self.plan.locals[address];
        local.stores += u32::from(is_store);
        self.plan.accessed_locals += usize::from(local.accessed_as.is_none());
        let first_mode = *local.accessed_as.get_or_insert(mode);
        if mode == first_mode {
            self.excuse(address);
        }
        Some(())
    }

    /// The result and operand of the `bitcast` at this position.
    fn pointer_cast(&mut self, position: usize) -> Option<(usize, usize)> {
        let [.., result, equals] = self.tokens[..position] else { return None };
        if result.kind != Kind::Local || equals.kind != Kind::Equals {
            return None;
        }
        Some((self.plan.index(position - 2), self.typed_local()?))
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
        // An assignment record also has the variable's address, after the number of the assignment.
        let address = arguments.nth(1).and_then(<[Token]>::last);
        let Some(&name) = [Some(value), address].into_iter().flatten().find(|it| it.kind == Kind::Local)
        else {
            return;
        };
        if !is_whole {
            return;
        }
        let local = self.index(name);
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
