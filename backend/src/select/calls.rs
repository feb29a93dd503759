//! What selection must know of calls, parameters and exception edges, whatever the calling convention.

use firth_irgraph::{CallRules, CallSite, Entity, Layout, Mode, Node, Op, Output, Signature, Symbol, Types};
use firth_transform::PassError;

use super::{Patterns, Selector};
use crate::code::{Exit, Reg};
use crate::machine::Class;
use crate::object::Label;
use crate::object::lsda::Site;

/// The positions of a call's edges among its block's successors.
const REGULAR_EDGE: usize = 0;
const EXCEPTION_EDGE: usize = 1;

/// Where a function's result comes back. `Places` is how a target lists registers.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Returned<Places> {
    Nothing,
    InRegisters(Places),
    /// At an address that the caller passes before all the arguments.
    InMemory,
}

pub(crate) fn result_mode(types: &Types, signature: &Signature) -> Option<Mode> {
    types.mode(signature.result?.ty)
}

/// The edge of a call by which a block is entered. No other edge enters such a block.
pub(crate) enum Arrival<'a> {
    /// The call has returned.
    Regular { call: Node, site: &'a CallSite },
    /// It has thrown. These `Proj`s, where there are any, stand for the exception and its selector.
    Exception { thrown: Option<Node>, selector: Option<Node> },
}

impl<'a, I: Patterns> Selector<'a, I> {
    pub(crate) fn signature_of(&self, site: &CallSite) -> &'a Signature {
        self.declarations.types().signature(site.signature).expect("a call has a function type")
    }

    pub(crate) fn own_signature(&self) -> &'a Signature {
        self.declarations.signature(self.graph.function())
    }

    pub(crate) fn result_layout(&self, signature: &Signature) -> &'a Layout {
        let result = signature.result.expect("there is a result");
        self.declarations.types().layout(result.ty).expect("a result is a value")
    }

    /// The register with the address at which the caller wants a result that is returned in memory.
    pub(crate) fn own_result_address(&mut self) -> Reg<I> {
        let address = self.result_address.unwrap_or_else(|| self.new_reg(Class::Integer));
        self.result_address = Some(address);
        address
    }

    /// The `Proj` of each parameter that has one.
    pub(crate) fn parameter_projs(&self) -> Vec<Option<Node>> {
        let mut projs = vec![None; self.own_signature().parameters.len()];
        for (output, proj) in self.graph.projs(self.graph.start()) {
            if let Output::Value(index) = output {
                projs[index as usize] = Some(proj);
            }
        }
        projs
    }

    /// The value that a `Return` returns.
    pub(crate) fn returned_value(&self, exit: Node) -> Option<Node> {
        match *self.graph.inputs(exit) {
            [_memory, value] => Some(value),
            _ => None,
        }
    }

    pub(crate) fn may_merge(&self, call: Node, site: &CallSite) -> bool {
        let callee =
            self.graph.direct_callee(call).and_then(|callee| self.declarations.entity(callee).as_function());
        !site.rules.contains(CallRules::NO_MERGE) && !callee.is_some_and(|callee| callee.no_merge)
    }

    pub(crate) fn as_function_symbol(&self, address: Node) -> Option<Entity> {
        let Op::SymConst(Symbol::Address(entity)) = *self.graph.op(address) else { return None };
        self.declarations.entity(entity).as_global().is_none().then_some(entity)
    }

    /// The function of the C library that does what the node does.
    pub(crate) fn library_function(&self, node: Node) -> &'static str {
        match self.graph.op(node) {
            Op::CopyMemory(access) if access.may_overlap => "memmove",
            Op::CopyMemory(_) => "memcpy",
            Op::FillMemory(_) => "memset",
            Op::Free => "free",
            other => unreachable!("{other:?} is no function of the library"),
        }
    }

    pub(crate) fn personality(&self) -> Option<&[u8]> {
        Some(self.declarations.name(self.attributes.personality?).as_bytes())
    }

    /// Records a call with an exception edge, and returns its position among the handlers' sites.
    pub(crate) fn add_invoke_site(&mut self, call: Node, site: &CallSite) -> Result<u32, PassError> {
        let (Some(clauses), Some(_)) = (site.clauses.clone(), self.personality()) else {
            return Err(self.unsupported("an exception edge without clauses: ", call));
        };
        // The span gets its labels when the call is expanded.
        self.handlers.sites.push(Site { span: [Label(0); 2], pad: self.successor(EXCEPTION_EDGE), clauses });
        Ok(self.handlers.sites.len() as u32 - 1)
    }

    /// Ends the block of such a call.
    pub(crate) fn leave_by_regular_edge(&mut self) {
        self.emit_barrier(I::exit(Exit::Jump(self.successor(REGULAR_EDGE))), &[]);
    }

    /// How the block is entered, if that is from a call.
    pub(crate) fn arrival(&self, block: Node) -> Option<Arrival<'a>> {
        let graph = self.graph;
        let &[edge] = graph.inputs(block) else { return None };
        let call = graph.skip_proj(edge);
        let site = graph.call_site(call)?;
        if *graph.op(edge) == Op::Proj(Output::Regular) {
            return Some(Arrival::Regular { call, site });
        }
        let thrown = graph.find_proj(call, Output::Thrown);
        Some(Arrival::Exception { thrown, selector: graph.find_proj(call, Output::Selector) })
    }
}
