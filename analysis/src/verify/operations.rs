//! The checks that are particular to an operation. They rely on the node having its declared shape.

use firth_irgraph::{Access, CallSite, Clause, Domain, Mode, Node, Op, Parameter, Region};

use super::references::{
    check_addressable, check_field, check_function, check_signature, check_sized, check_symbol,
};
use super::shapes::{check_size, is_valid};
use super::{Check, Verifier};

/// The position of the value that a store, an atomic operation or a fill takes, after its memory and its address.
const WRITTEN_INPUT: usize = 2;

impl Verifier<'_> {
    pub(super) fn check_operation(self, node: Node) -> Check {
        let Self { declarations, graph } = self;
        let (op, mode, inputs) = (graph.op(node), graph.mode(node), graph.inputs(node));
        match op {
            Op::Start | Op::End => self.check_anchor(node)?,
            Op::Phi => {
                ensure!(mode.is_data() || mode == Mode::Memory, "it must yield data or memory, not {mode}");
                let (count, edges) = (inputs.len(), graph.inputs(graph.block_of(node)).len());
                ensure!(
                    count == edges,
                    "it must have an input for each of {edges} predecessors, not {count}"
                );
            }
            Op::Proj(output) => self.check_proj(node, *output)?,
            Op::Cond(_) => self.check_input(node, 0, Mode::I1)?,
            Op::Switch(table) => self.check_cases(node, table)?,
            Op::Return => {
                let result = &declarations.signature(graph.function()).result;
                self.check_passed(&inputs[1..], result.as_slice(), "result")?;
            }
            Op::Call(site) => self.check_call(node, site)?,
            Op::Const(value) => {
                ensure!(value.mode() == mode, "its value is {}, not {mode}", value.mode());
            }
            Op::SymConst(symbol) => check_symbol(declarations, *symbol, mode)?,
            Op::ByteSwap => {
                ensure!(mode.lane().bits().is_some_and(|bits| bits % 8 == 0), "{mode} is not whole bytes");
            }
            Op::Math(function) => {
                let (name, arity, count) = (function.name(), function.arity(), inputs.len());
                ensure!(count == arity, "the number of operands of {name} must be {arity}, not {count}");
            }
            Op::Custom(operation) => {
                let (name, arity, count) = (operation.name(), operation.operands().len(), inputs.len());
                ensure!(count == arity, "the number of operands of {name} must be {arity}, not {count}");
                ensure!(mode == operation.mode(), "{name} yields {}, not {mode}", operation.mode());
                for (position, &wanted) in operation.operands().iter().enumerate() {
                    self.check_input(node, position, wanted)?;
                }
            }
            Op::Cmp(relation) => {
                let operands = graph.mode(inputs[0]);
                let on_floats = relation.domain() == Domain::Float;
                ensure!(operands.lane().is_float() == on_floats, "{relation:?} cannot compare {operands}");
                ensure!(mode == operands.with_lane(Mode::I1), "comparing {operands} cannot yield {mode}");
            }
            Op::Mux if graph.mode(inputs[0]) != Mode::I1 => {
                self.check_input(node, 0, mode.with_lane(Mode::I1))?
            }
            Op::Trunc | Op::ZExt | Op::SExt | Op::FConv | Op::Concat | Op::High => {
                self.check_conversion(node)?
            }
            Op::IntToFloat(_) | Op::FloatToInt(_) | Op::Bitcast => self.check_conversion(node)?,
            Op::Compose | Op::Extract(_) | Op::Insert(_) => self.check_elements(node)?,
            Op::Sel(field) => check_field(declarations, *field)?,
            Op::SelElement(ty) | Op::VaArg(ty) => check_sized(declarations, *ty)?,
            Op::SelMethod(_) | Op::InstOf(_) | Op::Cast(_) => self.check_class_operation(node)?,
            Op::VaStart => {
                let is_variadic = declarations.signature(graph.function()).variadic_from.is_some();
                ensure!(is_variadic, "the function is not variadic");
            }
            Op::IsConstant | Op::ObjectSize(_) => {
                ensure!(mode.is_int(), "it cannot yield {mode}");
            }
            Op::Asm(assembly) => assembly.results.iter().try_for_each(|&mode| self.check_data(mode))?,
            _ => self.check_memory_operation(node)?,
        }
        if mode == Mode::Tuple { self.check_outputs(node) } else { Ok(()) }
    }

    /// Checks a `Start` or an `End`. The inputs of `End` are what it keeps alive, such as endless loops.
    fn check_anchor(self, node: Node) -> Check {
        let graph = self.graph;
        ensure!(node == graph.start() || node == graph.end(), "a graph has only one {}", graph.opcode(node));
        for &kept in graph.inputs(node) {
            let mode = graph.mode(kept);
            ensure!(!matches!(mode, Mode::Control | Mode::Tuple), "it cannot keep a {mode} alive");
        }
        Ok(())
    }

    fn check_input(self, node: Node, position: usize, wanted: Mode) -> Check {
        let input = self.graph.input(node, position);
        let mode = self.graph.mode(input);
        ensure!(mode == wanted, "input {position} ({}) must be {wanted}, not {mode}", self.name(input));
        Ok(())
    }

    fn check_data(self, mode: Mode) -> Check {
        ensure!(mode.is_data() && is_valid(self.declarations, mode), "{mode} is not a mode of data");
        check_size(self.declarations, mode)
    }

    /// Checks arguments or results against a signature whose types are known to have modes.
    fn check_passed(self, values: &[Node], parameters: &[Parameter], noun: &str) -> Check {
        let (count, wanted) = (values.len(), parameters.len());
        ensure!(count == wanted, "by the signature its number of {noun}s must be {wanted}, not {count}");
        let modes = parameters.iter().filter_map(|parameter| self.declarations.types().mode(parameter.ty));
        for (position, (&value, wanted)) in values.iter().zip(modes).enumerate() {
            let mode = self.graph.mode(value);
            ensure!(mode == wanted, "{noun} {position} ({}) must be {wanted}, not {mode}", self.name(value));
        }
        Ok(())
    }

    fn check_call(self, node: Node, site: &CallSite) -> Check {
        let declarations = self.declarations;
        let signature = declarations.types().signature(site.signature);
        let signature = signature.ok_or("its signature must be a function type")?;
        check_signature(declarations, signature)?;
        self.check_passed(self.graph.call_arguments(node), &signature.parameters, "argument")?;
        for &callee in site.callees.iter().flat_map(|callees| callees.iter()) {
            check_function(declarations, callee)?;
        }
        for clause in site.clauses.iter().flat_map(|clauses| clauses.iter()) {
            let caught = match clause {
                Clause::Catch(information) => information.as_slice(),
                Clause::Filter(information) => information,
                _ => &[],
            };
            caught.iter().try_for_each(|&information| check_addressable(declarations, information))?;
            let function = declarations.entity(self.graph.function()).as_function();
            let has_personality = function.is_some_and(|function| function.personality.is_some());
            ensure!(has_personality, "it has clauses, but the function has no personality routine");
        }
        Ok(())
    }

    fn check_conversion(self, node: Node) -> Check {
        let graph = self.graph;
        let (from, to) = (graph.mode(graph.input(node, 0)), graph.mode(node));
        let [old, new] = [from, to].map(|mode| u32::from(mode.lane().bits().unwrap_or(0)));
        let size = |mode| self.declarations.data_layout().bits(mode);
        let (holds, rule) = match graph.op(node) {
            Op::Bitcast => {
                (old != 0 && new != 0 && size(from) == size(to), "keep the width, and take no address")
            }
            _ if from.with_lane(Mode::I1) != to.with_lane(Mode::I1) => (false, "keep the number of lanes"),
            Op::Trunc => (new < old, "narrow"),
            Op::ZExt | Op::SExt => (new > old, "widen"),
            Op::FConv => (new != old, "change the width"),
            Op::Concat => (new == 2 * old, "double the width"),
            Op::High => (2 * new == old, "halve the width"),
            _ => return Ok(()),
        };
        ensure!(holds, "it must {rule}, but goes from {from} to {to}");
        Ok(())
    }

    /// The mode of one element of a vector or an aggregate.
    fn element_mode(self, compound: Mode, index: u64) -> Option<Mode> {
        let types = self.declarations.types();
        match compound {
            Mode::Vector(vector) => (index < vector.lanes().into()).then_some(vector.lane()),
            Mode::Aggregate(ty) => types.mode(types.element(ty, index)?.0),
            _ => None,
        }
    }

    fn check_elements(self, node: Node) -> Check {
        let (graph, mode) = (self.graph, self.graph.mode(node));
        let element = |compound, index| {
            self.element_mode(compound, index).ok_or_else(|| format!("the {compound} has no element {index}"))
        };
        match *graph.op(node) {
            Op::Extract(index) => {
                let wanted = element(graph.mode(graph.input(node, 0)), index.into())?;
                ensure!(mode == wanted, "element {index} is {wanted}, not {mode}");
            }
            Op::Insert(index) => self.check_input(node, 1, element(mode, index.into())?)?,
            _ => {
                let count = graph.inputs(node).len();
                ensure!(self.element_mode(mode, count as u64).is_none(), "it lacks element {count}");
                (0..count)
                    .try_for_each(|index| self.check_input(node, index, element(mode, index as u64)?))?;
            }
        }
        Ok(())
    }

    fn check_memory_operation(self, node: Node) -> Check {
        let Self { declarations, graph } = self;
        match graph.op(node) {
            Op::Slot(storage) => {
                check_sized(declarations, storage.ty)?;
                ensure!(storage.region == Region::Stack, "a Slot must be on the stack");
                ensure!(graph.block(node) == graph.block(graph.start()), "a Slot must be in the start block");
            }
            Op::Alloc(storage) => {
                check_sized(declarations, storage.ty)?;
                self.check_class_operation(node)?;
            }
            Op::Sync => {
                ensure!(!graph.inputs(node).is_empty(), "it must join at least one memory");
            }
            Op::Load(access) => self.check_access(access)?,
            Op::Store(access) | Op::CompareExchange(access) => self.check_write(node, access)?,
            Op::AtomicUpdate(atomic) => self.check_write(node, &atomic.access)?,
            Op::FillMemory(_) => self.check_input(node, WRITTEN_INPUT, Mode::I8)?,
            Op::LifetimeStart | Op::LifetimeEnd => {
                let [_memory, slot] = graph.operands(node);
                ensure!(
                    matches!(graph.op(slot), Op::Slot(_)),
                    "it must name a Slot, not {}",
                    self.name(slot)
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn check_access(self, access: &Access) -> Check {
        let tags = self.declarations.alias_types.tags().len();
        ensure!(access.tag.is_none_or(|tag| tag.index() < tags), "its alias tag is not in the program");
        ensure!(access.order.is_none() || access.mode.is_scalar(), "{} cannot be atomic", access.mode);
        self.check_data(access.mode)
    }

    fn check_write(self, node: Node, access: &Access) -> Check {
        self.check_access(access)?;
        self.check_input(node, WRITTEN_INPUT, access.mode)
    }
}
