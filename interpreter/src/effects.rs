//! The pinned nodes that take memory, apart from calls.

use firth_analysis::tags_are_compatible;
use firth_irgraph::{Access, AliasTag, Align, BulkAccess, Graph, InlineAssembly, Node, Op};

use super::execute::Completion;
use super::{Event, Interpreter, Stop, Value};

const NULL_ACCESS: Completion = Completion::Fault("an access through a null address");
const BAD_DIVISION: Completion = Completion::Fault("a division by zero, or one that overflows");

impl Interpreter<'_> {
    pub(super) fn execute_effect(&mut self, graph: &Graph, node: Node) -> Result<Completion, Stop> {
        let op = graph.op(node);
        let operands = &graph.inputs(node)[1..];
        let result = match (op, operands) {
            (Op::Div(_) | Op::Mod(_), &[left, right]) => {
                let quotient = self.divide(op, &self.value(left), &self.value(right))?;
                return Ok(quotient.map_or(BAD_DIVISION, |value| Completion::Done(Some(value))));
            }
            (Op::Load(_) | Op::Store(_), &[address, ..]) if self.faults_at_null(graph, node, address)? => {
                return Ok(NULL_ACCESS);
            }
            (&Op::Load(access), &[address]) => self.load(access, self.address_in(address)?)?,
            (&Op::AtomicUpdate(atomic), &[address, operand]) => {
                self.update(atomic.update, atomic.access, self.address_in(address)?, self.value(operand))?
            }
            (&Op::CompareExchange(access), &[address, expected, replacement]) => self.exchange(
                access,
                self.address_in(address)?,
                self.value(expected),
                self.value(replacement),
            )?,
            (&Op::Alloc(storage), &[count]) => {
                return self.allocate(storage, self.word(count, "a count")?, graph.has_exception_edge(node));
            }
            (Op::StackSave, _) => self.stack_mark(),
            (&Op::VaArg(ty), &[list]) => self.next_variadic(self.address_in(list)?, ty)?,
            (Op::SelMethod(_) | Op::InstOf(_) | Op::Cast(_), &[object]) => {
                return self.execute_on_object(op, self.address_in(object)?);
            }
            _ => {
                self.execute_without_value(graph, node, operands)?;
                return Ok(Completion::Done(None));
            }
        };
        Ok(Completion::Done(Some(result)))
    }

    fn execute_without_value(&mut self, graph: &Graph, node: Node, operands: &[Node]) -> Result<(), Stop> {
        let op = graph.op(node);
        match (op, operands) {
            (&Op::Store(access), &[address, value]) => {
                self.store(access, self.address_in(address)?, self.value(value))
            }
            (&Op::CopyMemory(access), &[destination, source, size]) => {
                self.copy(access, destination, source, size)
            }
            (&Op::FillMemory(access), &[destination, byte, size]) => {
                self.fill(access, destination, byte, size)
            }
            (Op::Free, &[address]) => self.memory.free(self.address_in(address)?),
            (Op::LifetimeStart | Op::LifetimeEnd, &[slot]) => {
                self.mark_lifetime(op, graph.op(slot), self.address_in(slot)?)
            }
            (Op::StackRestore, &[mark]) => self.restore_stack(self.address_in(mark)?),
            (Op::VaStart, &[list]) => self.start_variadic(self.address_in(list)?),
            (Op::VaCopy, &[destination, source]) => {
                self.copy_variadic(self.address_in(destination)?, self.address_in(source)?)
            }
            (Op::Trap, _) => Err(Stop::Abort),
            (Op::DebugTrap, _) => {
                self.record(|| Event::DebugTrap);
                if self.options.resume_debug_traps { Ok(()) } else { Err(Stop::Abort) }
            }
            (Op::Asm(assembly), _) if !InlineAssembly::has_code(assembly.template.as_bytes()) => {
                self.pass_through(node, assembly, operands)
            }
            _ => Err(Stop::Unsupported(format!("the interpreter cannot execute {}", op.opcode()))),
        }
    }

    fn address_in(&self, node: Node) -> Result<u64, Stop> {
        self.word(node, "an address")
    }

    /// Whether a load or a store is through null, and either has an edge for that or finds no object there.
    fn faults_at_null(&mut self, graph: &Graph, access: Node, address: Node) -> Result<bool, Stop> {
        if self.address_in(address)? != 0 {
            return Ok(false);
        }
        Ok(graph.has_exception_edge(access) || self.locate(0)? == 0)
    }

    fn locate_aligned(&mut self, address: u64, align: Align) -> Result<u64, Stop> {
        if !address.is_multiple_of(align.bytes()) {
            return Err(Stop::undefined(format_args!("{address:#x} is not aligned to {}", align.bytes())));
        }
        self.locate(address)
    }

    pub(super) fn load(&mut self, access: Access, address: u64) -> Result<Value, Stop> {
        let location = self.locate_aligned(address, access.align)?;
        let value = self.memory.load(self.types(), access.mode, location)?;
        if let Some(tag) = access.tag {
            self.check_tag(tag, location, value.width.div_ceil(8))?;
        }
        if access.volatile {
            self.record(|| Event::Read(address, value.clone()));
        }
        Ok(value)
    }

    /// A load must not read bytes whose last store had an incompatible tag.
    fn check_tag(&self, loaded: AliasTag, address: u64, size: u64) -> Result<(), Stop> {
        let types = &self.program().alias_types;
        let mut stored_tags = self.memory.tags(address, size);
        let Some(stored) = stored_tags.find(|&stored| !tags_are_compatible(types, stored, loaded)) else {
            return Ok(());
        };
        let [loaded, stored] = [loaded, stored].map(|tag| {
            let tag = types.tags()[tag.index()];
            let [base, access] = [tag.base, tag.access].map(|ty| &types.types()[ty.index()].name);
            if tag.base == tag.access {
                format!("`{access}`")
            } else {
                format!("the `{access}` at offset {} of `{base}`", tag.offset)
            }
        });
        Err(Stop::undefined(format_args!(
            "bytes that were stored as {stored} are read as {loaded}, at {address:#x}"
        )))
    }

    pub(super) fn store(&mut self, access: Access, address: u64, value: Value) -> Result<(), Stop> {
        let location = self.locate_aligned(address, access.align)?;
        self.memory.store_with_tag(location, &value, access.tag)?;
        if access.volatile {
            self.record(|| Event::Write(address, value));
        }
        Ok(())
    }

    /// With a size of zero, the addresses may be anything.
    fn copy(&mut self, access: BulkAccess, destination: Node, source: Node, size: Node) -> Result<(), Stop> {
        let size = self.word(size, "a size")?;
        if size == 0 {
            return Ok(());
        }
        let destination = self.locate_aligned(self.address_in(destination)?, access.align)?;
        let source = self.locate_aligned(self.address_in(source)?, access.align)?;
        if access.may_overlap {
            self.memory.copy(destination, source, size)
        } else {
            self.memory.copy_apart(destination, source, size)
        }
    }

    fn fill(&mut self, access: BulkAccess, destination: Node, byte: Node, size: Node) -> Result<(), Stop> {
        let size = self.word(size, "a size")?;
        if size == 0 {
            return Ok(());
        }
        let destination = self.locate_aligned(self.address_in(destination)?, access.align)?;
        self.memory.fill(destination, &self.value(byte), size)
    }
}
