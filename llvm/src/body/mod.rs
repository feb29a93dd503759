//! Reading one function's body straight into a [`Builder`].
//!
//! After a first look (`plan`), blocks are read in reverse postorder, not in that of the text. So every operand
//! but a `phi`'s is known when it is used, and a block is mature on entry unless it heads a loop. Unreachable
//! blocks come last: they are checked like the others, but join nothing, and the builder drops them.

mod addresses;
mod atomics;
mod calls;
mod compounds;
mod control;
mod exceptions;
mod expressions;
mod intrinsics;
mod lifetimes;
mod memory;
mod names;
mod phis;
mod plan;
mod subnormals;
mod subscripts;
mod values;
mod variables;

use firth_irgraph::{AliasTag, Builder, Graph, Mode, Node, NodeMap, Parameter, SourceFile};
use rustc_hash::FxHashMap;

use self::control::{Dispatch, Expectation};
use self::exceptions::Exceptions;
use self::lifetimes::Lifetimes;
use self::names::SourceNames;
use self::phis::Phis;
use self::plan::Plan;
use self::subnormals::Subnormals;
use self::values::{DistantUse, Value};
use self::variables::SlotVariable;
use crate::Options;
use crate::module::{Definition, Module};
use crate::syntax::lexer::lex_body;
use crate::syntax::{Kind, Parser, Result, Token, operators};
use crate::tables::{self, metadata::MetadataKind};

/// The memory in which one body after another is lexed and planned.
#[derive(Default)]
pub(crate) struct Buffers {
    tokens: Vec<Token>,
    plan: Plan,
}

pub(crate) fn read(
    module: &Module,
    definition: &Definition,
    options: &Options,
    buffers: &mut Buffers,
) -> Result<Graph> {
    let Buffers { tokens, plan } = buffers;
    lex_body(module.scope.text, definition.body, tokens)?;
    plan.scan(module, tokens, definition)?;
    Body::new(module, tokens, plan, definition, options).read().map_err(|found| {
        // A block that was not read yet may have an error that comes earlier in the text.
        plan.forget_order();
        let earlier = Body::new(module, tokens, plan, definition, options).read().err();
        earlier.filter(|earlier| earlier.span.start < found.span.start).unwrap_or(found)
    })
}

struct Body<'a> {
    /// The parser and the builder. Nearly every line names one of them, hence the short names.
    p: Parser<'a>,
    b: Builder<'a>,
    module: &'a Module<'a>,
    plan: &'a Plan,
    promote_slots: bool,
    subnormals: Subnormals,
    /// What each of the plan's locals stands for so far.
    values: Vec<Value>,
    /// The slots that have been promoted.
    variables: Vec<SlotVariable>,
    /// The first node block of each of the plan's blocks. An `invoke` or an atomic loop adds more.
    blocks: Vec<Node>,
    /// The plan's block that each node block is part of.
    origins: NodeMap<Option<u32>>,
    /// The plan's block that is being read.
    current: usize,
    /// The first token of the current instruction.
    statement: Token,
    /// The local that the current instruction defines.
    result: Option<usize>,
    distant_uses: Vec<DistantUse>,
    phis: Phis,
    /// Set if the function has more than one `indirectbr`.
    dispatch: Option<Dispatch>,
    exceptions: Exceptions,
    expectations: FxHashMap<usize, Expectation>,
    unwrapped: FxHashMap<usize, subscripts::Unwrapped>,
    scopes: FxHashMap<u32, Option<SourceFile>>,
    lifetimes: Lifetimes,
    names: SourceNames,
    /// An empty list for the parameters of the next call's signature, which spares allocating one.
    spare_parameters: Vec<Parameter>,
}

/// What an instruction's metadata says, besides its location.
#[derive(Default)]
struct Notes {
    tag: Option<AliasTag>,
    weights: Option<Vec<u32>>,
}

impl<'a> Body<'a> {
    fn new(
        module: &'a Module<'a>,
        tokens: &'a [Token],
        plan: &'a Plan,
        definition: &Definition,
        options: &Options,
    ) -> Self {
        let mut b = Builder::with_capacity(&module.scope.program, definition.function, plan.expected_nodes());
        b.set_folding(options.fold);
        let (start, start_block) = (b.start(), b.start_block());
        b.set_location(start, definition.location);
        let mut values = vec![Value::Unset; plan.locals.len()];
        for (position, &local) in plan.parameters.iter().enumerate() {
            values[local] = Value::Node(b.parameter(position), start_block);
        }
        let blocks = [start_block].into_iter().chain((1..plan.blocks.len()).map(|_| b.new_block())).collect();
        let indirect = plan.order.iter().filter(|&&block| plan.blocks[block].ends_indirectly).count();
        let function = module.scope.program.entity(definition.function).as_function();
        let mut body = Self {
            dispatch: (indirect > 1).then(|| Dispatch::new(&mut b)),
            origins: NodeMap::new(&b),
            p: Parser::new(&module.scope, tokens),
            b,
            module,
            plan,
            promote_slots: options.promote_slots,
            subnormals: function.map(Subnormals::of).unwrap_or_default(),
            values,
            variables: Vec::with_capacity(plan.accessed_locals),
            blocks,
            current: 0,
            statement: definition.body,
            result: None,
            distant_uses: Vec::new(),
            phis: Phis::default(),
            exceptions: Exceptions::default(),
            expectations: FxHashMap::default(),
            unwrapped: FxHashMap::default(),
            scopes: FxHashMap::default(),
            lifetimes: Lifetimes::default(),
            names: SourceNames::default(),
            spare_parameters: Vec::new(),
        };
        body.name_parameters_and_blocks(&definition.parameters);
        body
    }

    fn read(mut self) -> Result<Graph> {
        self.read_reachable_blocks()?;
        self.end_dispatch();
        self.complete_phis()?;
        self.check_dominance()?;
        for block in (0..self.blocks.len()).filter(|&block| !self.plan.blocks[block].is_reachable) {
            self.b.mature(self.blocks[block]);
            self.read_block(block)?;
        }
        self.finish_names();
        let mut graph = self.b.finish();
        self.lifetimes.finish(&mut graph);
        Ok(graph)
    }

    fn read_reachable_blocks(&mut self) -> Result<()> {
        let plan = self.plan;
        let mut unread_edges = vec![0u32; plan.blocks.len()];
        for target in plan.order.iter().flat_map(|&block| plan.successors(block)) {
            unread_edges[target] += 1;
        }
        for &block in &plan.order {
            self.phis.is_complete = unread_edges[block] == 0;
            self.read_block(block)?;
            // Edges through the dispatch block are made last of all.
            if self.dispatch.is_none() || !plan.blocks[block].ends_indirectly {
                for target in plan.successors(block) {
                    unread_edges[target] -= 1;
                    if unread_edges[target] == 0 {
                        self.b.mature(self.blocks[target]);
                    }
                }
            }
        }
        Ok(())
    }

    fn read_block(&mut self, block: usize) -> Result<()> {
        let tokens = &self.plan.blocks[block].tokens;
        self.current = block;
        self.p.position = tokens.start;
        self.enter(self.blocks[block]);
        self.phis.are_allowed = block != 0;
        while self.b.is_in_block() {
            if self.p.position >= tokens.end {
                return Err(self.p.expected("an instruction that ends the block"));
            }
            self.statement()?;
        }
        if self.p.position == tokens.end { Ok(()) } else { Err(self.p.expected("a label or `}`")) }
    }

    /// Goes on with the current block of the text in this node block.
    fn enter(&mut self, block: Node) {
        self.b.switch_to(block);
        self.origins[block] = Some(self.current as u32);
    }

    fn is_reachable(&self) -> bool {
        self.plan.blocks[self.current].is_reachable
    }

    /// An instruction, with the name of its result.
    fn statement(&mut self) -> Result<()> {
        let name = self.p.peek();
        self.statement = name;
        self.result = (name.kind == Kind::Local).then(|| self.plan.index(self.p.position));
        if self.p.eat(Kind::Local) {
            self.p.expect(Kind::Equals)?;
        }
        if !self.p.at(Kind::Word) {
            return Err(self.p.expected("an instruction"));
        }
        let operator = self.p.advance();
        match (self.instruction(operator)?, self.result) {
            (Some(node), _) => self.define(node),
            (None, Some(local)) if matches!(self.values[local], Value::Unset) => {
                return Err(self.p.blame(name, "names an instruction that has no result"));
            }
            (None, _) => {}
        }
        Ok(())
    }

    /// Reads what follows the operator. It returns the result, unless there is none or it has been defined.
    fn instruction(&mut self, operator: Token) -> Result<Option<Node>> {
        let word = self.p.text(operator);
        self.phis.are_allowed &= word == "phi";
        let result = match word {
            "load" => self.load()?,
            "store" => return self.store().map(|()| None),
            "br" => return self.branch().map(|()| None),
            "call" | "tail" | "musttail" | "notail" | "invoke" => return self.call(operator),
            "getelementptr" => self.element_address()?,
            "icmp" | "fcmp" => self.comparison(operator)?,
            "phi" => self.phi(operator)?,
            "select" => self.select()?,
            "fneg" => self.negation(operator)?,
            "freeze" => self.freeze()?,
            "extractvalue" | "insertvalue" => self.aggregate_element(operator)?,
            "extractelement" | "insertelement" => self.vector_element(operator)?,
            "shufflevector" => self.shuffle()?,
            "atomicrmw" => self.atomic_update()?,
            "cmpxchg" => self.compare_exchange(operator)?,
            "va_arg" => self.variadic_argument()?,
            "landingpad" => self.landing_pad(operator)?,
            "alloca" => return self.allocation(),
            _ if operators::is_cast(word) => return self.cast(operator),
            _ => match operators::binary(word) {
                Some(op) => self.binary(operator, op)?,
                None => return self.rare_instruction_without_result(operator).map(|()| None),
            },
        };
        Ok(Some(result))
    }

    fn rare_instruction_without_result(&mut self, operator: Token) -> Result<()> {
        match self.p.text(operator) {
            "ret" => self.ret(),
            "switch" => self.switch(),
            "indirectbr" => self.indirect_branch(),
            "unreachable" => self.notes().map(|_| self.b.unreachable()),
            "resume" => self.resume(),
            "fence" => self.fence(),
            word if tables::refusal(word).is_some() => Err(self.p.unsupported(operator)),
            _ => Err(self.p.blame(operator, "is not an instruction")),
        }
    }

    /// Reads the metadata that ends an instruction, and makes its location that of new nodes.
    fn notes(&mut self) -> Result<Notes> {
        let (metadata, mut notes, mut location) = (&self.module.metadata, Notes::default(), None);
        while self.p.eat(Kind::Comma) {
            let Some((kind, reference)) = self.p.attachment()? else { continue };
            let node = metadata.resolve(reference)?;
            match kind {
                MetadataKind::AliasTag => notes.tag = metadata.tag(node),
                MetadataKind::Location => location = metadata.location(node, &mut self.scopes),
                MetadataKind::Weights => notes.weights = metadata.weights(node),
                MetadataKind::ModuleFlags | MetadataKind::Producer => {}
            }
        }
        if let Some(lines) = &self.module.lines {
            location = lines.location(self.statement.span().start);
        }
        self.b.set_current_location(location);
        Ok(notes)
    }

    /// Passes over the metadata of an instruction that makes no node.
    fn skip_notes(&mut self) -> Result<()> {
        while self.p.eat(Kind::Comma) {
            self.p.attachment()?;
        }
        Ok(())
    }
}

fn is_vector(mode: Mode) -> bool {
    matches!(mode, Mode::Vector(_))
}
