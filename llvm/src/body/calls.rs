//! `call` and `invoke`, of functions, intrinsics and inline assembly.

use std::sync::Arc;

use firth_irgraph::{
    Align, CallRules, CallSite, Entity, Extension, InlineAssembly, Inlining, Mode, Node, Op, Output,
    Parameter, Signature, Symbol, Type,
};
use smallvec::SmallVec;

use super::{Body, intrinsics};
use crate::module::intrinsics::StandIn;
use crate::syntax::{Error, Kind, Parser, Result, Token, error};
use crate::tables::attributes::OfFunction;
use crate::tables::intrinsics::{Family, intrinsic, stem};
use crate::tables::keywords::operand_bundle;
use crate::tables::{Row, Treatment};

enum Callee<'a> {
    Address(Node),
    /// An intrinsic that is called as a function.
    Kept(Entity),
    /// An intrinsic that becomes other nodes, with its name as the table has it.
    Expanded(Family, &'a str),
    /// An intrinsic that becomes nothing.
    Hint(&'a str),
    /// Assembly, so far without its results and pointees.
    Assembly(Box<InlineAssembly>),
}

#[derive(Default)]
struct Arguments {
    values: SmallVec<[Node; 8]>,
    /// The least alignment of the pointers among them.
    align: Option<Align>,
    /// The type that each `elementtype` attribute gives.
    pointees: Vec<Type>,
}

/// What the attributes of a call say.
#[derive(Default)]
struct CallAttributes {
    no_return: bool,
    no_unwind: bool,
    returns_twice: bool,
    rules: CallRules,
}

impl<'a> Body<'a> {
    pub(super) fn call(&mut self, operator: Token) -> Result<Option<Node>> {
        let word = self.p.text(operator);
        if word.ends_with("tail") {
            self.p.expect_word("call")?;
        }
        let (mut signature, function_type) = self.call_head()?;
        let name = self.p.peek();
        let callee = self.callee()?;
        let result = signature.result.map(|result| self.p.mode(name, result.ty)).transpose()?;
        // The arguments of these intrinsics are not ordinary values.
        match callee {
            Callee::Address(_) => {}
            _ if word == "invoke" => return Err(self.p.blame(name, "is not supported in an `invoke`")),
            Callee::Hint(stem) => return self.hint(stem, result),
            Callee::Expanded(Family::LifetimeStart, _) => return self.lifetime_marker(Op::LifetimeStart),
            Callee::Expanded(Family::LifetimeEnd, _) => return self.lifetime_marker(Op::LifetimeEnd),
            _ => {}
        }

        signature.parameters = std::mem::take(&mut self.spare_parameters);
        let arguments = self.arguments(&mut signature)?;
        if function_type.is_some_and(|declared| !agrees(declared, &signature)) {
            return Err(self.p.blame(name, "is given arguments that do not match the type of the call"));
        }
        let mut attributes = CallAttributes::read(&mut self.p)?;
        if self.p.at(Kind::OpenBracket) {
            return Err(bundle_refusal(&self.p));
        }
        let continuations = if word == "invoke" { Some(self.continuations()?) } else { None };
        self.notes()?;

        let address = match callee {
            Callee::Address(address) => address,
            Callee::Kept(function) => {
                self.check_kept_call(name, function, &signature, &arguments)?;
                // Merged calls would take a `Phi` where the intrinsic needs a constant.
                attributes.rules |= CallRules::NO_MERGE;
                self.b.address(function)
            }
            Callee::Expanded(family, stem) => {
                let align = arguments.align.unwrap_or_default();
                let call = intrinsics::Use { name, stem, result, arguments: &arguments.values, align };
                return self.intrinsic(family, call);
            }
            Callee::Assembly(assembly) => return Ok(self.assembly(*assembly, result, arguments)),
            Callee::Hint(_) => unreachable!("a hint has been read to its end"),
        };
        let mut site = self.site(address, &mut signature, &attributes, word);
        signature.parameters.clear();
        self.spare_parameters = signature.parameters;
        site.clauses = continuations.map(|next| self.clauses_of(operator, next.handler)).transpose()?;
        let call = self.b.call_address(site, address, &arguments.values);
        let Some(next) = continuations else { return Ok(result.map(|_| call)) };
        self.end_invoke(call, result.is_some(), next);
        Ok(None)
    }

    /// Reads up to the callee: the signature so far, and the function type if one is written out.
    fn call_head(&mut self) -> Result<(Signature, Option<&'a Signature>)> {
        self.p.flags();
        let mut signature = Signature::default();
        signature.convention = self.p.convention()?;
        let passing = self.p.result_passing()?;
        let ty = self.p.type_or_void()?;
        let declared = ty.and_then(|ty| self.p.types().signature(ty));
        let result: Option<Type> = declared.map_or(ty, |declared| declared.result.map(|result| result.ty));
        signature.result = result.map(|ty| passing.of(ty));
        signature.variadic_from = declared.and_then(|declared| declared.variadic_from);
        Ok((signature, declared))
    }

    fn callee(&mut self) -> Result<Callee<'a>> {
        if let Some(stem) = stem(self.p.text(self.p.peek())) {
            let name = self.p.advance();
            return self.intrinsic_callee(name, stem);
        }
        if !self.p.eat_word("asm") {
            return self.operand(self.p.scope.common.pointer, Mode::Ptr).map(Callee::Address);
        }
        // All assembly is taken to have side effects.
        self.p.eat_word("sideeffect");
        let align_stack = self.p.eat_word("alignstack");
        let intel_syntax = self.p.eat_word("inteldialect");
        let template = self.p.string()?;
        self.p.comma()?;
        let mut assembly = InlineAssembly::new(template, self.p.string()?, Vec::new());
        assembly.align_stack = align_stack;
        assembly.intel_syntax = intel_syntax;
        Ok(Callee::Assembly(Box::new(assembly)))
    }

    fn intrinsic_callee(&self, name: Token, stem: &'a str) -> Result<Callee<'a>> {
        let Row { treatment, note } =
            intrinsic(stem).unwrap_or(Row { treatment: Treatment::PassedOn, note: "" });
        match treatment {
            Treatment::PassedOn | Treatment::Honoured(Family::Library) => {
                match self.module.stand_ins.get(self.p.text(name)) {
                    Some(&StandIn::Itself(function)) => Ok(Callee::Kept(function)),
                    Some(StandIn::Library(..)) => Ok(Callee::Expanded(Family::Library, stem)),
                    None => Err(self.p.blame(name, "is not declared")),
                }
            }
            Treatment::Honoured(family) => Ok(Callee::Expanded(family, stem)),
            Treatment::Harmless => Ok(Callee::Hint(stem)),
            Treatment::Refused | Treatment::RefusedInDefinition => Err(self.p.refuse(name, note)),
        }
    }

    /// Passes over the rest of the call. Its result, if it has one, is only for another hint.
    fn hint(&mut self, stem: &str, result: Option<Mode>) -> Result<Option<Node>> {
        self.p.skip_group(Kind::OpenParen);
        self.p.skip_attributes()?;
        if stem == "assume" {
            self.p.skip_group(Kind::OpenBracket);
        }
        self.skip_notes()?;
        Ok(result.map(|mode| self.b.unknown(mode)))
    }

    /// Reads the arguments, whose types join the signature.
    fn arguments(&mut self, signature: &mut Signature) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        self.p.expect(Kind::OpenParen)?;
        while !self.p.eat(Kind::CloseParen) {
            if !arguments.values.is_empty() {
                self.p.comma()?;
            }
            if self.p.at(Kind::Ellipsis) {
                return Err(error(self.p.peek(), "passing on `...` with `musttail` is not supported"));
            }
            let passed = self.p.passed_type()?;
            if passed.mode == Mode::Ptr {
                let align = passed.passing.align.unwrap_or_default();
                arguments.align = Some(arguments.align.map_or(align, |least| least.min(align)));
                arguments.pointees.extend(passed.passing.pointee);
            }
            signature.parameters.push(passed.passing.of(passed.ty));
            arguments.values.push(self.operand(passed.ty, passed.mode)?);
        }
        Ok(arguments)
    }

    fn check_kept_call(
        &self,
        name: Token,
        function: Entity,
        call: &Signature,
        arguments: &Arguments,
    ) -> Result<()> {
        if !agrees(self.p.scope.program.signature(function), call) {
            return Err(self.p.blame(name, "is called with other types than it is declared with"));
        }
        if !arguments.pointees.is_empty() {
            return Err(self.p.refuse(name, "A call has no room for the `elementtype` that it needs."));
        }
        Ok(())
    }

    /// `operator` is the word that the instruction begins with.
    fn site(
        &self,
        address: Node,
        signature: &mut Signature,
        attributes: &CallAttributes,
        operator: &str,
    ) -> CallSite {
        signature.no_return = attributes.no_return;
        // A copy for the callee is made from the caller's stack, which a tail call gives up.
        let copies = signature.parameters.iter().any(|parameter| parameter.by_value.is_some());
        let mut site = self.declared_site(address, signature);
        site.no_unwind |= attributes.no_unwind;
        site.returns_twice |= attributes.returns_twice;
        site.rules = attributes.rules;
        match operator {
            "tail" => site.tail = !copies,
            "musttail" => {
                site.tail = !copies;
                site.rules |= CallRules::MUST_TAIL;
            }
            "notail" => site.rules |= CallRules::NO_TAIL,
            _ => {}
        }
        site
    }

    /// The site of a call, with what the declaration of a known callee adds.
    fn declared_site(&self, address: Node, signature: &mut Signature) -> CallSite {
        let (program, types) = (&self.p.scope.program, self.p.types());
        let function = self.entity_at(address).map(|entity| program.entity(entity));
        let Some((ty, function)) = function.and_then(|data| Some((data.ty, data.as_function()?))) else {
            return CallSite::new(types.function(signature.clone()));
        };
        let declared = types.signature(ty).expect("a function has a function type");
        signature.no_return |= declared.no_return;
        if agrees(declared, signature) {
            let passed = signature.result.iter_mut().chain(&mut signature.parameters);
            for (passed, declared) in passed.zip(declared.result.iter().chain(&declared.parameters)) {
                inherit(passed, declared);
            }
        }
        let mut site =
            CallSite::new(if signature == declared { ty } else { types.function(signature.clone()) });
        site.no_unwind = function.no_unwind;
        site.returns_twice = function.returns_twice;
        site
    }

    /// The entity whose address a node is.
    pub(super) fn entity_at(&self, address: Node) -> Option<Entity> {
        match *self.b.op(address) {
            Op::SymConst(Symbol::Address(entity)) => Some(entity),
            _ => None,
        }
    }

    /// Several outputs are the fields of a struct in LLVM, and separate results here.
    fn assembly(
        &mut self,
        mut assembly: InlineAssembly,
        result: Option<Mode>,
        operands: Arguments,
    ) -> Option<Node> {
        let types = self.p.types();
        let modes: Vec<Mode> = match result {
            Some(Mode::Aggregate(ty)) => {
                types.kind(ty).parts().iter().filter_map(|&field| types.mode(field)).collect()
            }
            _ => result.into_iter().collect(),
        };
        assembly.results = modes.clone();
        assembly.pointees = operands.pointees;
        let tuple = self.b.effect(Op::Asm(Arc::new(assembly)), &operands.values);
        let outputs: Vec<Node> = (0..)
            .zip(modes)
            .map(|(index, mode)| self.b.new_proj(tuple, Output::Value(index), mode))
            .collect();
        Some(match result? {
            mode @ Mode::Aggregate(_) => self.b.compose(mode, &outputs),
            _ => outputs[0],
        })
    }
}

impl CallAttributes {
    /// Reads the attributes that come next. As in LLVM, those that concern a function's own code mean nothing here.
    fn read(p: &mut Parser) -> Result<Self> {
        let mut found = Self::default();
        p.attributes(|p, attribute| {
            let Treatment::Honoured(meaning) = attribute.row.treatment else { return Ok(()) };
            match meaning {
                OfFunction::NoReturn => found.no_return = true,
                OfFunction::NoUnwind => found.no_unwind = true,
                OfFunction::ReturnsTwice => found.returns_twice = true,
                OfFunction::NoBuiltin => found.rules |= CallRules::NO_BUILTIN,
                OfFunction::NoMerge => found.rules |= CallRules::NO_MERGE,
                OfFunction::Inlining(Inlining::Never) => found.rules |= CallRules::NO_INLINE,
                OfFunction::Inlining(Inlining::Always) => found.rules |= CallRules::ALWAYS_INLINE,
                OfFunction::UncheckedBranch => {
                    return Err(p.blame(attribute.token, "is not supported on a call"));
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(found)
    }
}

/// The error for the operand bundles that come next.
#[cold]
fn bundle_refusal(p: &Parser) -> Box<Error> {
    let tag = p.ahead(1);
    let row = operand_bundle(p.text(tag).trim_matches('"'));
    p.refuse(tag, row.map_or("Only `llvm.assume` may have an operand bundle.", |row| row.note))
}

/// Whether a call has the types that a function or function type declares.
fn agrees(declared: &Signature, call: &Signature) -> bool {
    let named = call.variadic_from.map_or(call.parameters.len(), |named| named as usize);
    let ty = |parameter: &Parameter| parameter.ty;
    declared.variadic_from == call.variadic_from
        && declared.result.as_ref().map(ty) == call.result.as_ref().map(ty)
        && declared.parameters.iter().map(ty).eq(call.parameters.iter().take(named).map(ty))
}

/// An attribute holds if either the call or the callee has it.
fn inherit(passed: &mut Parameter, declared: &Parameter) {
    if passed.extension == Extension::None {
        passed.extension = declared.extension;
    }
    passed.by_value = passed.by_value.or(declared.by_value);
    passed.stack_align = passed.stack_align.or(declared.stack_align);
    passed.in_register |= declared.in_register;
    passed.struct_return |= declared.struct_return;
    passed.no_alias |= declared.no_alias;
}
