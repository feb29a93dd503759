//! Calls and inline assembly.

use firth_irgraph::{
    CallRules, CallSite, InlineAssembly, Mode, Node, Op, Opcode, Output, Parameter, Signature,
};

use super::{Body, Result, Value, WriteError, unsupported};
use crate::export::text::{commas, quoted, spaced, word_if};

impl Body<'_, '_> {
    pub(super) fn call(&mut self, call: Node) -> Result<Option<Value>> {
        let (graph, program) = (self.graph, self.module.program);
        let site = graph.call_site(call).expect("the node is a call");
        let signature = program.types().signature(site.signature).expect("a call has a function type");
        let mut arguments = self.module.parameters(signature)?;
        for (parameter, &argument) in arguments.iter_mut().zip(graph.call_arguments(call)) {
            *parameter = format!("{parameter} {}", self.value(argument)?.text);
        }
        let ty = match signature.variadic_from {
            Some(_) => self.module.function_type(signature),
            None => self.module.result_type(signature),
        };
        let callee = self.value(graph.callee_address(call))?.text;
        let mut edges = String::new();
        let mut operator = self.call_operator(call, site, signature)?;
        if graph.has_exception_edge(call) {
            let [regular, exception] =
                [Output::Regular, Output::Exception].map(|edge| self.label_of(call, edge));
            (operator, edges) = ("invoke", format!("to {regular} unwind {exception}"));
        }
        let instruction = spaced([
            operator,
            &self.module.call_prefix(signature),
            &ty,
            &format!("{callee}({})", commas(arguments)),
            &self.module.call_attributes(site, signature, graph.direct_callee(call)),
            &edges,
        ]);

        let Some(mode) = signature.result.and_then(|result| program.types().mode(result.ty)) else {
            self.emit(instruction);
            return Ok(None);
        };
        // An intrinsic that Firth does not know may give poison.
        if callee.starts_with("@llvm.") && operator.ends_with("call") {
            let result = self.step(mode, instruction);
            return Ok(Some(self.freeze(&result)));
        }
        Ok(Some(self.define(mode, instruction)))
    }

    fn call_operator(&self, call: Node, site: &CallSite, signature: &Signature) -> Result<&'static str> {
        if site.rules.contains(CallRules::MUST_TAIL) {
            if !self.is_returned_at_once(call) {
                return Err(WriteError::new(
                    "a call that must be a tail call is not followed at once by a return of its result",
                ));
            }
            if !self.passes_as_its_caller(signature) {
                return Err(WriteError::new(
                    "LLVM has a call that must be a tail call only with its caller's signature, and without `...`",
                ));
            }
            return Ok("musttail call");
        }
        Ok(match (site.rules.contains(CallRules::NO_TAIL), site.tail) {
            (true, _) => "notail call",
            (false, true) => "tail call",
            (false, false) => "call",
        })
    }

    /// Whether a call passes its arguments and takes its result in the very places that its caller does.
    fn passes_as_its_caller(&self, call: &Signature) -> bool {
        let program = self.module.program;
        let caller = program.signature(self.graph.function());
        let mode = |parameter: &Parameter| program.types().mode(parameter.ty);
        let is_alike = |(own, passed): (&Parameter, &Parameter)| {
            mode(own) == mode(passed)
                && own.by_value == passed.by_value
                && own.in_register == passed.in_register
                && own.struct_return == passed.struct_return
                && own.stack_align == passed.stack_align
        };
        caller.variadic_from.is_none()
            && call.variadic_from.is_none()
            && caller.convention == call.convention
            && caller.result.as_ref().map(mode) == call.result.as_ref().map(mode)
            && caller.parameters.len() == call.parameters.len()
            && caller.parameters.iter().zip(&call.parameters).all(is_alike)
    }

    /// Whether all that the call yields goes to the `Return` of its block, and nowhere else.
    fn is_returned_at_once(&self, call: Node) -> bool {
        let graph = self.graph;
        let exit =
            graph.terminator(graph.block_of(call)).filter(|&exit| graph.opcode(exit) == Opcode::Return);
        let Some(exit) = exit else { return false };
        graph.inputs(exit).iter().all(|&input| graph.skip_proj(input) == call)
            && graph.projs(call).all(|(_, proj)| graph.users(proj).all(|user| user == exit))
    }

    /// Returns the first output, and notes the others itself. Several outputs are the fields of a struct in LLVM.
    pub(super) fn assembly(&mut self, node: Node) -> Result<Option<Value>> {
        let graph = self.graph;
        let Op::Asm(assembly) = graph.op(node) else { return Err(unsupported(graph.op(node))) };
        let types: Vec<String> =
            assembly.results.iter().map(|&mode| self.module.types.of_mode(mode)).collect();
        let ty = match &types[..] {
            [] => "void".into(),
            [only] => only.clone(),
            several => format!("{{ {} }}", commas(several)),
        };
        let flags = spaced([
            "sideeffect",
            word_if(assembly.align_stack, "alignstack"),
            word_if(assembly.intel_syntax, "inteldialect"),
        ]);
        let operands = self.assembly_operands(assembly, &self.operands(node)?);
        let (template, constraints) = (quoted(&assembly.template), quoted(&assembly.constraints));
        let instruction = format!("call {ty} asm {flags} {template}, {constraints}({operands})");

        match assembly.results[..] {
            [] => self.emit(instruction),
            [mode] => return Ok(Some(self.define(mode, instruction))),
            _ => {
                let outputs = self.local_name(None);
                self.emit(format_args!("{outputs} = {instruction}"));
                let mut first = None;
                for (index, &mode) in (0..).zip(&assembly.results) {
                    let output = self.step(mode, format_args!("extractvalue {ty} {outputs}, {index}"));
                    first.get_or_insert_with(|| output.clone());
                    if let Some(proj) = graph.find_proj(node, Output::Value(index)) {
                        self.values[proj] = Some(output);
                    }
                }
                return Ok(first);
            }
        }
        Ok(None)
    }

    /// LLVM wants to know what each indirect operand, such as that of `=*m`, points to.
    fn assembly_operands(&self, assembly: &InlineAssembly, operands: &[Value]) -> String {
        let is_indirect = |constraint: &[u8]| constraint.iter().take(2).any(|&byte| byte == b'*');
        let takes_operand = |constraint: &&[u8]| match constraint {
            [] | [b'~', ..] => false,
            [b'=', ..] => is_indirect(constraint),
            _ => true,
        };
        let mut constraints =
            assembly.constraints.as_bytes().split(|&byte| byte == b',').filter(takes_operand);
        let mut pointees = assembly.pointees.iter();
        commas(operands.iter().map(|operand| {
            if constraints.next().is_some_and(is_indirect) && operand.mode == Mode::Ptr {
                let pointee = pointees.next().map_or("i8".into(), |&ty| self.module.types.of_object(ty));
                return format!("ptr elementtype({pointee}) {}", operand.text);
            }
            operand.to_string()
        }))
    }
}
