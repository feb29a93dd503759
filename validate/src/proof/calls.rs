//! Events: calls, ways out of the function, and every other operation whose effect is not modelled.
//!
//! Nothing is assumed of an event but its [`Promises`]. The two versions must have the same events in the same order,
//! each with the same operands and the same shared memory, and then get the same answers.

use firth_analysis::output_mode;
use firth_irgraph::{CallSite, Declarations, Graph, MemoryEffect, Node, Op, Opcode, Output};

use super::objects::escapes;
use super::side::{Event, Promises};
use super::walk::{Exit, State, Walk};
use super::{Gap, Proof};
use crate::smt::{Sort, Term};

impl Promises {
    /// Whether the call may be dropped, or made twice, since all that it does is to compute its result.
    pub(super) fn is_pure(&self) -> bool {
        self.memory != MemoryEffect::Write && self.ends && self.never_throws && !self.never_returns
    }
}

/// What the call's site and its callee's attributes say. They are taken on trust.
pub(super) fn promises_of(
    declarations: &Declarations,
    graph: &Graph,
    call: Node,
    site: &CallSite,
) -> Promises {
    let callee = graph.direct_callee(call).and_then(|callee| declarations.entity(callee).as_function());
    let names = |callees: &[_]| {
        format!("{:?}", callees.iter().map(|&callee| declarations.name(callee)).collect::<Vec<_>>())
    };
    let signature = declarations.types().signature(site.signature).expect("a call has a function type");
    // The call itself reads what it copies, whatever the callee does.
    let copies = signature.parameters.iter().any(|parameter| parameter.by_value.is_some());
    let least = if copies { MemoryEffect::Read } else { MemoryEffect::None };
    Promises {
        memory: callee.map_or(MemoryEffect::Write, |callee| callee.memory).max(least),
        never_returns: signature.no_return,
        never_throws: site.no_unwind || callee.is_some_and(|callee| callee.no_unwind),
        ends: callee.is_some_and(|callee| callee.will_return),
        spares_frame: false,
        callees: site
            .callees
            .as_ref()
            .filter(|listed| graph.direct_callee(call).is_none_or(|only| !listed.contains(&only)))
            .map(|listed| names(listed)),
    }
}

/// Whether a callee could have been given an address in the function's frame.
fn frame_escapes(declarations: &Declarations, graph: &Graph) -> bool {
    let copies_arguments = declarations
        .signature(graph.function())
        .parameters
        .iter()
        .any(|parameter| parameter.by_value.is_some());
    copies_arguments
        || graph.nodes_of([Opcode::Slot]).any(|slot| escapes(graph, slot))
        || graph.nodes_of([Opcode::Alloc, Opcode::VaStart, Opcode::FrameAddress]).next().is_some()
}

impl Walk<'_, '_> {
    pub(super) fn event(&mut self, node: Node, operands: Vec<Term>) -> Proof<()> {
        let (graph, declarations) = (self.subject.graph, self.subject.spelling.declarations);
        let op = graph.op(node);
        if let Some((callee, flow)) = self.inlined_callee(node) {
            return self.walk_into(node, callee, flow, &operands[1..]);
        }
        let promises = match op {
            Op::Return if self.entry.depth > 0 => {
                self.exits.push(Exit {
                    reach: self.reach,
                    state: self.state.clone(),
                    result: operands.first().copied(),
                });
                return Ok(());
            }
            Op::Resume | Op::Raise | Op::VaStart if self.entry.depth > 0 => {
                return Err(Gap::not_modelled(format_args!("{} in an inlined callee", op.opcode())));
            }
            Op::IJmp => return Err(Gap::not_modelled("a computed goto")),
            Op::Call(site) if site.returns_twice => {
                return Err(Gap::not_modelled("a call that returns twice"));
            }
            Op::Call(site) => {
                let spares_frame = site.tail && self.entry.depth == 0 && frame_escapes(declarations, graph);
                Promises { spares_frame, ..promises_of(declarations, graph, node, site) }
            }
            _ if !op.has_effect() && !op.opcode().leaves_function() => {
                return Err(Gap::not_modelled(op.opcode()));
            }
            _ => Promises {
                never_throws: !graph.has_exception_edge(node),
                ends: *op != Op::Trap,
                ..Promises::default()
            },
        };
        let results = self.results_of(node)?;
        let event = Event {
            at: self.point(node),
            operation: self.describe(node)?,
            operands,
            memory: self.state.0[State::SHARED_MEMORY],
            results: results.iter().map(|&(_, sort)| sort).collect(),
            catches: graph.has_exception_edge(node).then(|| self.describe_edge(node)),
            promises,
        };
        if event.promises.is_pure() {
            return self.pure_call(node, event);
        }
        let answer = self.side.event(self.model, event)?;
        (self.state.0[State::HISTORY], self.state.0[State::SHARED_MEMORY]) = (answer.history, answer.memory);
        for (&(output, _), term) in results.iter().zip(answer.results) {
            self.set_result(node, output, term);
        }
        self.take_edge(node, Output::Exception, answer.is_caught);
        self.go_on_if(node, answer.returns);
        Ok(())
    }

    /// The rest of the block, and the regular edge, run only if the node completes.
    pub(super) fn go_on_if(&mut self, node: Node, completes: Term) {
        self.take_edge(node, Output::Regular, completes);
        self.progress = self.model.terms().and(self.progress, completes);
        self.reach = self.model.terms().and(self.reach, completes);
    }

    /// The data that a tuple offers, whether or not it is read.
    fn results_of(&self, node: Node) -> Proof<Vec<(Output, Sort)>> {
        let (graph, declarations) = (self.subject.graph, self.subject.spelling.declarations);
        let offered = |output| Some((output, output_mode(declarations, graph, node, output)?));
        let values = (0..).map(Output::Value).map_while(offered);
        let thrown = [Output::Thrown, Output::Selector].into_iter().filter_map(offered);
        values.chain(thrown).map(|(output, mode)| Ok((output, self.sort(mode)?))).collect()
    }

    /// Its result is a function of its arguments, and of the memory if it reads that.
    fn pure_call(&mut self, node: Node, event: Event) -> Proof<()> {
        let mut meaning = event.operation;
        if event.promises.memory == MemoryEffect::Read {
            let memory = self.align(node, 0, event.memory);
            self.state.0[State::SHARED_MEMORY] = memory;
            meaning += &format!(" in {memory:?} after {:?}", event.at.history);
        }
        let call = self.model.terms().apply(&meaning, event.results[0], &event.operands);
        self.side.pure_call(self.model, event.at, call)?;
        self.set_result(node, Output::Value(0), call);
        let [always, never] = [true, false].map(|value| self.model.terms().truth(value));
        self.take_edge(node, Output::Exception, never);
        self.go_on_if(node, always);
        Ok(())
    }

    /// The operation, with all of its attribute that is no promise.
    fn describe(&mut self, node: Node) -> Proof<String> {
        let spelling = self.subject.spelling;
        let (types, mut op) = (spelling.declarations.types(), self.subject.graph.op(node).clone());
        let size = |ty| types.layout(ty).map(|layout| layout.size);
        // A name does not tell the size of a type in another program, and a tag's number does not tell its type.
        let detail = match &mut op {
            Op::Call(site) => {
                let mut signature =
                    types.signature(site.signature).expect("a call has a function type").clone();
                signature.no_return = false;
                let copied: Vec<_> =
                    signature.parameters.iter().filter_map(|parameter| size(parameter.by_value?.0)).collect();
                *site = CallSite::new(types.function(signature));
                format!("{copied:?}")
            }
            Op::Load(access) | Op::Store(access) | Op::CompareExchange(access) => {
                self.tag(access.tag.take())?.to_string()
            }
            Op::AtomicUpdate(atomic) => self.tag(atomic.access.tag.take())?.to_string(),
            Op::Alloc(storage) => format!("{:?}", size(storage.ty)),
            Op::VaArg(ty) => format!("{:?}", size(*ty)),
            _ => String::new(),
        };
        Ok(format!("{} {detail}", spelling.printer.op(&op)))
    }

    fn describe_edge(&self, node: Node) -> String {
        let (graph, spelling) = (self.subject.graph, self.subject.spelling);
        let Some(site) = graph.call_site(node) else { return String::new() };
        let mut only_clauses = CallSite::new(spelling.declarations.types().pointer());
        only_clauses.clauses = site.clauses.clone();
        let function = spelling.declarations.entity(graph.function()).as_function();
        let personality = function
            .and_then(|function| function.personality)
            .map(|routine| spelling.declarations.name(routine));
        format!("{} {personality:?}", spelling.printer.op(&Op::Call(only_clauses)))
    }
}
