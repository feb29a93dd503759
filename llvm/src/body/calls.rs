//! `call` and `invoke`, of functions, intrinsics and inline assembly.

use std::sync::Arc;

use firth_irgraph::{
    Align, CallSite, Entity, Extension, InlineAssembly, Mode, Name, Node, Op, Output, Parameter, Signature,
    Symbol, Type,
};
use smallvec::SmallVec;

use super::{Body, intrinsics};
use crate::syntax::attributes::Behaviour;
use crate::syntax::{Kind, Result, Token, error};

enum Callee<'a> {
    Address(Node),
    /// The intrinsic's name without `llvm.` and its types.
    Intrinsic(&'a str),
    /// The template and the constraints.
    Assembly(Name, Name),
}

type Arguments = SmallVec<[Node; 8]>;

impl<'a> Body<'a> {
    pub(super) fn call(&mut self, operator: Token) -> Result<Option<Node>> {
        let word = self.p.text(operator);
        if word.ends_with("tail") {
            self.p.expect_word("call")?;
        }
        let (mut signature, function_type) = self.call_head()?;
        let (name, callee) = (self.p.peek(), self.callee()?);
        if word == "invoke" && !matches!(callee, Callee::Address(_)) {
            return Err(self.p.blame(name, "is not supported in an `invoke`"));
        }
        if let Callee::Intrinsic(stem) = callee
            && self.marker(stem)?
        {
            return self.marker_result(name, &signature);
        }
        let (arguments, align) = self.arguments(&mut signature)?;
        if function_type.is_some_and(|declared| !agrees(declared, &signature)) {
            return Err(self.p.blame(name, "is given arguments that do not match the type of the call"));
        }
        let behaviour = self.p.behaviour()?;
        if self.p.at(Kind::OpenBracket) {
            return Err(error(self.p.peek(), "operand bundles are not supported"));
        }
        let continuations = (word == "invoke").then(|| self.continuations()).transpose()?;
        self.notes()?;
        let result = signature.result.map(|result| self.p.mode(name, result.ty)).transpose()?;
        let address = match callee {
            Callee::Address(address) => address,
            Callee::Intrinsic(stem) => {
                return self.intrinsic(intrinsics::Use { name, stem, result, arguments: &arguments, align });
            }
            Callee::Assembly(template, constraints) => {
                return Ok(self.assembly(template, constraints, result, &arguments));
            }
        };
        let mut site = self.site(address, signature, &behaviour, matches!(word, "tail" | "musttail"));
        site.clauses = continuations.map(|next| self.clauses_of(operator, next.handler)).transpose()?;
        let call = self.b.call_address(site, address, &arguments);
        let Some(next) = continuations else { return Ok(result.map(|_| call)) };
        self.end_invoke(call, result.is_some(), next);
        Ok(None)
    }

    /// Reads up to the callee: the signature so far, and the function type if one is written out.
    fn call_head(&mut self) -> Result<(Signature, Option<&'a Signature>)> {
        self.p.skip_flags();
        let mut signature = Signature::default();
        signature.convention = self.p.convention()?;
        let (passing, ty) = (self.p.result_passing()?, self.p.type_or_void()?);
        let declared = ty.and_then(|ty| self.p.types().signature(ty));
        let result: Option<Type> = declared.map_or(ty, |declared| declared.result.map(|result| result.ty));
        signature.result = result.map(|ty| passing.of(ty));
        signature.variadic_from = declared.and_then(|declared| declared.variadic_from);
        Ok((signature, declared))
    }

    fn callee(&mut self) -> Result<Callee<'a>> {
        if let Some(stem) = intrinsics::stem(self.p.text(self.p.peek())) {
            self.p.advance();
            return Ok(Callee::Intrinsic(stem));
        }
        if !self.p.eat_word("asm") {
            return self.operand(self.p.module.common.pointer, Mode::Ptr).map(Callee::Address);
        }
        self.p.eat_word("sideeffect");
        self.p.eat_word("alignstack");
        let template = self.p.string()?;
        self.p.comma()?;
        Ok(Callee::Assembly(template, self.p.string()?))
    }

    /// Reads the rest of a call whose arguments are not ordinary values, if this is one.
    fn marker(&mut self, stem: &str) -> Result<bool> {
        match stem {
            "lifetime.start" => self.lifetime_marker(Op::LifetimeStart)?,
            "lifetime.end" => self.lifetime_marker(Op::LifetimeEnd)?,
            _ if intrinsics::is_hint(stem) => {
                self.p.skip_group(Kind::OpenParen);
                self.p.behaviour()?;
                self.p.skip_group(Kind::OpenBracket);
                self.skip_notes()?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A hint may yield a token for another hint.
    fn marker_result(&mut self, name: Token, signature: &Signature) -> Result<Option<Node>> {
        let mode = signature.result.map(|result| self.p.mode(name, result.ty)).transpose()?;
        Ok(mode.map(|mode| self.b.unknown(mode)))
    }

    /// The arguments, and the least alignment of the pointers among them. Their types join the signature.
    fn arguments(&mut self, signature: &mut Signature) -> Result<(Arguments, Align)> {
        let (mut arguments, mut least) = (Arguments::new(), None::<Align>);
        self.p.expect(Kind::OpenParen)?;
        while !self.p.eat(Kind::CloseParen) {
            if !arguments.is_empty() {
                self.p.comma()?;
            }
            if self.p.at(Kind::Ellipsis) {
                return Err(error(self.p.peek(), "passing on `...` with `musttail` is not supported"));
            }
            let (parameter, mode, align) = self.p.passed_type()?;
            if mode == Mode::Ptr {
                least = Some(least.map_or(align, |least| least.min(align)));
            }
            signature.parameters.push(parameter);
            arguments.push(self.operand(parameter.ty, mode)?);
        }
        Ok((arguments, least.unwrap_or_default()))
    }

    fn site(
        &self,
        address: Node,
        mut signature: Signature,
        behaviour: &Behaviour,
        is_tail: bool,
    ) -> CallSite {
        signature.no_return = behaviour.no_return;
        // A copy for the callee is made from the caller's stack, which a tail call gives up.
        let copies = signature.parameters.iter().any(|parameter| parameter.by_value.is_some());
        let mut site = self.declared_site(address, signature);
        site.tail = is_tail && !copies;
        site.no_unwind |= behaviour.no_unwind;
        site.returns_twice |= behaviour.returns_twice;
        site.rules.set(firth_irgraph::CallRules::NO_BUILTIN, behaviour.no_builtin);
        site
    }

    /// The site of a call, with what the declaration of a known callee adds.
    fn declared_site(&self, address: Node, mut signature: Signature) -> CallSite {
        let (program, types) = (&self.p.module.program, self.p.types());
        let function = self.entity_at(address).map(|entity| program.entity(entity));
        let Some((ty, function)) = function.and_then(|data| Some((data.ty, data.as_function()?))) else {
            return CallSite::new(types.function(signature));
        };
        let declared = types.signature(ty).expect("a function has a function type");
        signature.no_return |= declared.no_return;
        if agrees(declared, &signature) {
            let passed = signature.result.iter_mut().chain(&mut signature.parameters);
            passed.zip(declared.result.iter().chain(&declared.parameters)).for_each(inherit);
        }
        let mut site = CallSite::new(if signature == *declared { ty } else { types.function(signature) });
        (site.no_unwind, site.returns_twice) = (function.no_unwind, function.returns_twice);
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
        template: Name,
        constraints: Name,
        result: Option<Mode>,
        operands: &[Node],
    ) -> Option<Node> {
        let types = self.p.types();
        let modes: Vec<Mode> = match result {
            Some(Mode::Aggregate(ty)) => {
                types.kind(ty).parts().iter().filter_map(|&field| types.mode(field)).collect()
            }
            _ => result.into_iter().collect(),
        };
        let assembly = InlineAssembly::new(template, constraints, modes.clone());
        let tuple = self.b.effect(Op::Asm(Arc::new(assembly)), operands);
        let outputs: Vec<Node> = (0..)
            .zip(modes)
            .map(|(index, mode)| self.b.new_proj(tuple, Output::Value(index), mode))
            .collect();
        result.map(|mode| {
            if matches!(mode, Mode::Aggregate(_)) { self.b.compose(mode, &outputs) } else { outputs[0] }
        })
    }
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
fn inherit((passed, declared): (&mut Parameter, &Parameter)) {
    if passed.extension == Extension::None {
        passed.extension = declared.extension;
    }
    passed.by_value = passed.by_value.or(declared.by_value);
    passed.stack_align = passed.stack_align.or(declared.stack_align);
    passed.in_register |= declared.in_register;
    passed.struct_return |= declared.struct_return;
    passed.no_alias |= declared.no_alias;
}
