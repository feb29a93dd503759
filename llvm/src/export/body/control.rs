//! Terminators and landing pads.

use firth_irgraph::{Clause, Mode, Node, Op, Output, Probability, SwitchTable};
use rustc_hash::FxHashMap;

use super::{Body, Result, Value, WriteError, unsupported};
use crate::export::text::commas;

/// The type of what a `landingpad` yields and a `resume` takes: the thrown address and its selector.
const EXCEPTION: &str = "{ ptr, i32 }";

impl Body<'_, '_> {
    /// The block that an edge enters, as an operand.
    fn label_after(&self, edge: Node) -> String {
        let entry = self.graph.destination(edge).expect("a control edge enters a block");
        format!("label %{}", self.labels[entry.user])
    }

    /// The same for one of a tuple's edges.
    pub(super) fn label_of(&self, tuple: Node, output: Output) -> String {
        self.label_after(self.graph.find_proj(tuple, output).expect("a terminator has all its edges"))
    }

    pub(super) fn terminator(&mut self, node: Node) -> Result<()> {
        let op = self.graph.op(node);
        let instruction = match (op, &self.operands(node)?[..]) {
            (Op::Jmp, []) => format!("br {}", self.label_after(node)),
            (&Op::Cond(probability), [condition]) => self.branch(node, condition, probability),
            (Op::Switch(table), [selector]) => self.switch(node, selector, table),
            (Op::IJmp, [address]) => {
                let mut edges: Vec<(Output, Node)> = self.graph.projs(node).collect();
                edges.sort_unstable_by_key(|&(output, _)| output);
                let labels = commas(edges.into_iter().map(|(_, edge)| self.label_after(edge)));
                format!("indirectbr {address}, [{labels}]")
            }
            (Op::Return, []) => "ret void".into(),
            (Op::Return, [result]) => format!("ret {result}"),
            (Op::Unreachable, []) => "unreachable".into(),
            (Op::Resume, _) if !self.has_personality() => {
                return Err(WriteError::new(
                    "LLVM has `resume` only in a function with a personality routine",
                ));
            }
            (Op::Resume, [thrown, selector]) => {
                let [partial, whole] = [(); 2].map(|()| self.local_name(None));
                self.emit(format_args!("{partial} = insertvalue {EXCEPTION} poison, {thrown}, 0"));
                self.emit(format_args!("{whole} = insertvalue {EXCEPTION} {partial}, {selector}, 1"));
                format!("resume {EXCEPTION} {whole}")
            }
            _ => return Err(unsupported(op)),
        };
        self.emit(instruction);
        Ok(())
    }

    fn has_personality(&self) -> bool {
        let function = self.module.program.entity(self.graph.function()).as_function();
        function.is_some_and(|function| function.personality.is_some())
    }

    fn branch(&mut self, cond: Node, condition: &Value, probability: Option<Probability>) -> String {
        /// Weights that add up to this keep every bit of a probability.
        const TOTAL_WEIGHT: f64 = u16::MAX as f64;
        let [if_true, if_false] = [Output::True, Output::False].map(|output| self.label_of(cond, output));
        let branch = format!("br {condition}, {if_true}, {if_false}");
        let Some(probability) = probability else { return branch };
        let weights = [probability, probability.complement()]
            .map(|side| (side.fraction() * TOTAL_WEIGHT).round() as u32);
        format!("{branch}, !prof {}", self.module.metadata.branch_weights(weights))
    }

    fn switch(&mut self, switch: Node, selector: &Value, table: &SwitchTable) -> String {
        let labels: FxHashMap<Output, String> =
            self.graph.projs(switch).map(|(output, edge)| (output, self.label_after(edge))).collect();
        let cases = table.cases.iter().filter(|&&(_, target)| target != 0);
        let mut text = format!("switch {selector}, {} [", labels[&Output::Target(0)]);
        let mut case_counts = FxHashMap::<u32, u32>::default();
        for (value, target) in cases.clone() {
            text += &format!("\n    {}, {}", Value::from(value), labels[&Output::Target(*target)]);
            *case_counts.entry(*target).or_default() += 1;
        }
        text += "\n  ]";
        let Some(&default_weight) = table.weights.first() else { return text };
        // Firth weighs targets and LLVM weighs cases, so a target's cases share its weight.
        let shares = cases.map(|(_, target)| table.weights[*target as usize].div_ceil(case_counts[target]));
        let weights = self.module.metadata.branch_weights([default_weight].into_iter().chain(shares));
        format!("{text}, !prof {weights}")
    }

    /// Begins the block with a `landingpad`, if a call's exception edge enters it.
    pub(super) fn landing_pad(&mut self, block: Node) {
        let graph = self.graph;
        let &[edge] = graph.inputs(block) else { return };
        if *graph.op(edge) != Op::Proj(Output::Exception) {
            return;
        }
        let call = graph.skip_proj(edge);
        self.current = call;
        let clauses = graph.call_site(call).and_then(|site| site.clauses.as_ref());
        let clauses =
            self.clauses(clauses.expect("after lowering, only calls with clauses have such an edge"));
        let pad = self.local_name(None);
        self.emit(format_args!("{pad} = landingpad {EXCEPTION} {clauses}"));
        for (index, output, mode) in [(0, Output::Thrown, Mode::Ptr), (1, Output::Selector, Mode::I32)] {
            if let Some(proj) = graph.find_proj(call, output) {
                self.wanted_name = graph.source_name(proj);
                self.values[proj] =
                    Some(self.define(mode, format_args!("extractvalue {EXCEPTION} {pad}, {index}")));
            }
        }
    }

    /// `cleanup` is written first, but applies when no other clause does.
    fn clauses(&self, clauses: &[Clause]) -> String {
        let symbols = &self.module.symbols;
        let mut words = Vec::from_iter(clauses.contains(&Clause::Cleanup).then(|| "cleanup".to_string()));
        for clause in clauses {
            match clause {
                Clause::Catch(information) => {
                    words.push(format!(
                        "catch ptr {}",
                        information.map_or("null", |entity| symbols.name(entity))
                    ));
                }
                Clause::Filter(allowed) if allowed.is_empty() => {
                    words.push("filter [0 x ptr] zeroinitializer".into())
                }
                Clause::Filter(allowed) => {
                    let addresses =
                        commas(allowed.iter().map(|&entity| format!("ptr {}", symbols.name(entity))));
                    words.push(format!("filter [{} x ptr] [{addresses}]", allowed.len()));
                }
                _ => {}
            }
        }
        words.join(" ")
    }
}
