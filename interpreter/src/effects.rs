//! The pinned nodes that take memory, apart from calls.

use firth_irgraph::{Access, Align, Graph, Node, Op};

use super::execute::Completion;
use super::{Event, Interpreter, Stop, Value};

const NULL_ACCESS: Completion = Completion::Fault("an access through a null address");
const BAD_DIVISION: Completion = Completion::Fault("a division by zero, or one that overflows");

fn check_alignment(address: u32, align: Align) -> Result<u32, Stop> {
    let is_aligned = u64::from(address).is_multiple_of(align.bytes());
    if is_aligned {
        Ok(address)
    } else {
        Err(Stop::undefined(format_args!("{address:#x} is not aligned to {}", align.bytes())))
    }
}

impl Interpreter<'_> {
    pub(super) fn execute_effect(&mut self, graph: &Graph, node: Node) -> Result<Completion, Stop> {
        let (op, inputs) = (graph.op(node), &graph.inputs(node)[1..]);
        let first = |this: &Self| this.word(inputs[0], "an address or a count");
        let address = |this: &Self, index: usize| this.word(inputs[index], "an address");
        let result = match *op {
            Op::Div(_) | Op::Mod(_) => {
                let quotient = self.divide(op, &self.value(inputs[0]), &self.value(inputs[1]))?;
                return Ok(quotient.map_or(BAD_DIVISION, |value| Completion::Done(Some(value))));
            }
            Op::Load(_) | Op::Store(_) if first(self)? == 0 => return Ok(NULL_ACCESS),
            Op::Load(access) => Some(self.load(access, first(self)?)?),
            Op::Store(access) => self.store(access, first(self)?, self.value(inputs[1])).map(|()| None)?,
            Op::AtomicUpdate(atomic) => {
                Some(self.update(atomic.update, atomic.access, first(self)?, self.value(inputs[1]))?)
            }
            Op::CompareExchange(access) => {
                Some(self.exchange(access, first(self)?, self.value(inputs[1]), self.value(inputs[2]))?)
            }
            Op::CopyMemory(_) | Op::FillMemory(_) => self.copy_or_fill(op, inputs).map(|()| None)?,
            Op::Alloc(storage) => {
                return self.allocate(storage, first(self)?, graph.has_exception_edge(node));
            }
            Op::Free => self.memory.free(address(self, 0)?).map(|()| None)?,
            Op::LifetimeStart | Op::LifetimeEnd => {
                self.mark_lifetime(op, graph.op(inputs[0]), first(self)?).map(|()| None)?
            }
            Op::StackSave => Some(self.stack_mark()),
            Op::StackRestore => self.restore_stack(first(self)?).map(|()| None)?,
            Op::VaStart => self.start_variadic(address(self, 0)?).map(|()| None)?,
            Op::VaCopy => self.copy_variadic(address(self, 0)?, address(self, 1)?).map(|()| None)?,
            Op::VaArg(ty) => Some(
                self.next_variadic(first(self)?, self.types().mode(ty).expect("an argument is a value"))?,
            ),
            Op::SelMethod(_) | Op::InstOf(_) | Op::Cast(_) => {
                return self.execute_on_object(op, first(self)?);
            }
            Op::Trap => return Err(Stop::Abort),
            Op::Asm(ref assembly) if assembly.template.as_bytes().trim_ascii().is_empty() => {
                self.pass_through(node, assembly, inputs).map(|()| None)?
            }
            _ => return Err(Stop::Unsupported(format!("the interpreter cannot execute {}", op.opcode()))),
        };
        Ok(Completion::Done(result))
    }

    pub(super) fn load(&mut self, access: Access, address: u32) -> Result<Value, Stop> {
        let value = self.memory.load(self.types(), access.mode, check_alignment(address, access.align)?)?;
        if access.volatile {
            self.record(|| Event::Read(address, value.clone()));
        }
        Ok(value)
    }

    pub(super) fn store(&mut self, access: Access, address: u32, value: Value) -> Result<(), Stop> {
        self.memory.store(check_alignment(address, access.align)?, &value)?;
        if access.volatile {
            self.record(|| Event::Write(address, value));
        }
        Ok(())
    }

    fn copy_or_fill(&mut self, op: &Op, inputs: &[Node]) -> Result<(), Stop> {
        let (Op::CopyMemory(access) | Op::FillMemory(access)) = *op else {
            unreachable!("it copies or fills")
        };
        let size = self.word(inputs[2], "a size")?;
        if size == 0 {
            return Ok(());
        }
        let destination = check_alignment(self.word(inputs[0], "an address")?, access.align)?;
        if matches!(op, Op::FillMemory(_)) {
            return self.memory.fill(destination, &self.value(inputs[1]), size.into());
        }
        let source = check_alignment(self.word(inputs[1], "an address")?, access.align)?;
        self.memory.checked_copy(destination, source, size, access.may_overlap)
    }
}
