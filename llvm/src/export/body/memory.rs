//! The pinned operations that neither branch nor call: accesses, atomics, allocation and division.

use firth_irgraph::{
    Access, Align, AtomicAccess, BulkAccess, MemoryOrder, Mode, Node, Op, Region, Sign, Storage, Update,
};

use super::{Body, Result, Value, WriteError, unsupported};
use crate::export::Consumer;
use crate::export::text::{spaced, word_if};
use crate::export::types::flat_type;

fn ordering(order: MemoryOrder) -> &'static str {
    match order {
        MemoryOrder::Relaxed => "monotonic",
        MemoryOrder::Acquire => "acquire",
        MemoryOrder::Release => "release",
        MemoryOrder::AcquireRelease => "acq_rel",
        MemoryOrder::Sequential => "seq_cst",
    }
}

/// The ordering of a plain load or store, which can only acquire or only release. Any other becomes the strongest.
fn one_way_ordering(order: Option<MemoryOrder>, possible: MemoryOrder) -> &'static str {
    match order {
        None => "",
        Some(order) if order == MemoryOrder::Relaxed || order == possible => ordering(order),
        Some(_) => ordering(MemoryOrder::Sequential),
    }
}

fn update_operator(update: Update) -> Option<&'static str> {
    Some(match update {
        Update::Exchange => "xchg",
        Update::Add => "add",
        Update::Sub => "sub",
        Update::And => "and",
        Update::Nand => "nand",
        Update::Or => "or",
        Update::Xor => "xor",
        Update::Min(Sign::Signed) => "min",
        Update::Min(Sign::Unsigned) => "umin",
        Update::Max(Sign::Signed) => "max",
        Update::Max(Sign::Unsigned) => "umax",
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn memory_operation(&mut self, node: Node) -> Result<Option<Value>> {
        let op = self.graph.op(node);
        let operands = self.operands(node)?;
        let value = match (op, &operands[..]) {
            (&Op::Div(sign), [left, right]) => self.division(sign, "div", left, right),
            (&Op::Mod(sign), [left, right]) => self.division(sign, "rem", left, right),
            (Op::Load(access), [address]) => self.load(access, address)?,
            (Op::AtomicUpdate(atomic), [address, operand]) => self.atomic_update(atomic, address, operand)?,
            (Op::CompareExchange(access), [address, expected, replacement]) => {
                self.compare_exchange(access, address, expected, replacement)?
            }
            (Op::Slot(storage), []) => {
                let ty = self.module.types.of_object(storage.ty);
                self.define(Mode::Ptr, format_args!("alloca {ty}, align {}", storage.align.bytes()))
            }
            (Op::Alloc(storage), [count]) => self.allocate(storage, count)?,
            (Op::StackSave, []) => {
                let call = self.intrinsic("stacksave", &[], Some(Mode::Ptr), &[]);
                self.define(Mode::Ptr, call)
            }
            _ => {
                if let Some(instruction) = self.effect(node, &operands)? {
                    self.emit(instruction);
                }
                return Ok(None);
            }
        };
        Ok(Some(value))
    }

    /// The instruction of an operation that yields only memory, unless it needs none.
    fn effect(&mut self, node: Node, operands: &[Value]) -> Result<Option<String>> {
        let op = self.graph.op(node);
        Ok(Some(match (op, operands) {
            (Op::Store(access), [address, value]) => self.store(access, address, value)?,
            (Op::CopyMemory(access), _) if access.may_overlap && access.inline => {
                return Err(WriteError::new("LLVM may make a call of any copy whose ranges can overlap"));
            }
            (Op::CopyMemory(access), _) if access.may_overlap => {
                self.bulk_access("memmove", access, operands)
            }
            (Op::CopyMemory(access), _) => self.bulk_access("memcpy", access, operands),
            (Op::FillMemory(access), _) => self.bulk_access("memset", access, operands),
            (Op::Free, _) => self.external_call("free", None, operands),
            (Op::LifetimeStart, [_]) => return Ok(self.lifetime_marker(node, "lifetime.start", operands)),
            (Op::LifetimeEnd, [_]) => return Ok(self.lifetime_marker(node, "lifetime.end", operands)),
            (Op::StackRestore, _) => self.intrinsic("stackrestore", &[], None, operands),
            (Op::Prefetch, [address]) => {
                let [read, keep_close, data_cache] = [0, 3, 1].map(|flag| Value::int(Mode::I32, flag));
                self.intrinsic(
                    "prefetch",
                    &[Mode::Ptr],
                    None,
                    &[address.clone(), read, keep_close, data_cache],
                )
            }
            (Op::Fence(MemoryOrder::Relaxed), []) => return Ok(None),
            (&Op::Fence(order), []) => format!("fence {}", ordering(order)),
            (Op::VaStart, _) => self.intrinsic("va_start", &[], None, operands),
            (Op::Trap, []) => self.intrinsic("trap", &[], None, &[]),
            (Op::DebugTrap, []) => self.intrinsic("debugtrap", &[], None, &[]),
            _ => return Err(unsupported(op)),
        }))
    }

    fn division(&mut self, sign: Sign, stem: &str, left: &Value, right: &Value) -> Value {
        let prefix = if sign == Sign::Signed { 's' } else { 'u' };
        self.define(left.mode, format_args!("{prefix}{stem} {left}, {}", right.text))
    }

    /// The mode in which LLVM accesses a value. It leaves a load of part of a byte undefined unless a store of the
    /// same type came before, so such a value is accessed as an integer of whole bytes.
    fn stored_mode(&self, access: &Access) -> Result<Mode> {
        let Some(bits) = self.module.program.data_layout().bits(access.mode) else {
            return match access.mode {
                Mode::Aggregate(ty) if self.module.types.has_same_layout(ty) => Ok(access.mode),
                _ => Err(WriteError::new(
                    "LLVM lays out an aggregate that is loaded or stored whole in another way",
                )),
            };
        };
        let whole_bytes = bits.next_multiple_of(8);
        if access.order.is_some() && !whole_bytes.is_power_of_two() {
            return Err(WriteError::new(format!("LLVM has no atomic access to an {}", access.mode)));
        }
        Ok(match u16::try_from(whole_bytes) {
            Ok(rounded) if whole_bytes != bits => Mode::Int(rounded),
            _ => access.mode,
        })
    }

    /// A value's bits as an integer of this mode, which is at least as wide.
    fn pack(&mut self, value: &Value, mode: Mode) -> Value {
        if value.mode == mode {
            return value.clone();
        }
        let exact = self.integer_mode(value.mode);
        let bits = self.convert(if value.mode == Mode::Ptr { "ptrtoint" } else { "bitcast" }, value, exact);
        self.convert("zext", &bits, mode)
    }

    /// The inverse of [`pack`](Self::pack).
    fn unpack(&mut self, packed: &Value, mode: Mode) -> Value {
        if packed.mode == mode {
            return packed.clone();
        }
        let bits = self.convert("trunc", packed, self.integer_mode(mode));
        self.convert(if mode == Mode::Ptr { "inttoptr" } else { "bitcast" }, &bits, mode)
    }

    /// The integer that is as wide as a scalar or a short vector.
    fn integer_mode(&self, mode: Mode) -> Mode {
        Mode::Int(self.module.program.data_layout().bits(mode).expect("it is no aggregate") as u16)
    }

    /// What ends an access: its alignment and its alias tag.
    fn access_suffix(&mut self, access: &Access) -> String {
        let tag = access.tag.filter(|_| self.tagged.contains(self.current));
        match tag.and_then(|tag| self.module.alias_tag(tag)) {
            Some(tag) => format!(", align {}, !tbaa {tag}", access.align.bytes()),
            None => format!(", align {}", access.align.bytes()),
        }
    }

    /// Ends the current node with an instruction that reads memory, which may be uninitialised.
    fn read(&mut self, stored: Mode, mode: Mode, instruction: &str) -> Value {
        let value = match self.module.consumer {
            Consumer::CodeGenerator => self.define(stored, instruction),
            Consumer::Optimiser => {
                let perhaps_undef = self.step(stored, instruction);
                self.freeze(&perhaps_undef)
            }
        };
        self.unpack(&value, mode)
    }

    fn load(&mut self, access: &Access, address: &Value) -> Result<Value> {
        let stored = self.stored_mode(access)?;
        let instruction = spaced([
            "load",
            word_if(access.order.is_some(), "atomic"),
            word_if(access.volatile, "volatile"),
            &format!("{}, {address}", self.module.types.of_mode(stored)),
            one_way_ordering(access.order, MemoryOrder::Acquire),
        ]) + &self.access_suffix(access);
        Ok(self.read(stored, access.mode, &instruction))
    }

    fn store(&mut self, access: &Access, address: &Value, value: &Value) -> Result<String> {
        let value = self.pack(value, self.stored_mode(access)?);
        let instruction = spaced([
            "store",
            word_if(access.order.is_some(), "atomic"),
            word_if(access.volatile, "volatile"),
            &format!("{value}, {address}"),
            one_way_ordering(access.order, MemoryOrder::Release),
        ]);
        Ok(instruction + &self.access_suffix(access))
    }

    /// The access with the ordering that LLVM demands of every read, modify and write, and its mode in memory.
    fn atomic(&self, access: &Access) -> Result<(MemoryOrder, Mode)> {
        if !access.mode.is_scalar() {
            return Err(WriteError::new(format!("LLVM has no atomic access to an {}", access.mode)));
        }
        let (order, mut ordered) = (access.order.unwrap_or(MemoryOrder::Relaxed), *access);
        ordered.order = Some(order);
        Ok((order, self.stored_mode(&ordered)?))
    }

    fn atomic_update(&mut self, atomic: &AtomicAccess, address: &Value, operand: &Value) -> Result<Value> {
        let access = &atomic.access;
        let (order, stored) = self.atomic(access)?;
        let is_exact = atomic.update == Update::Exchange || (stored == access.mode && stored.is_int());
        let Some(operator) = update_operator(atomic.update).filter(|_| is_exact) else {
            return Err(WriteError::new(format!(
                "LLVM has no atomic {:?} of an {}",
                atomic.update, access.mode
            )));
        };
        let operand = self.pack(operand, stored);
        let operands = format!("{address}, {operand}");
        let instruction =
            spaced(["atomicrmw", word_if(access.volatile, "volatile"), operator, &operands, ordering(order)])
                + &self.access_suffix(access);
        Ok(self.read(stored, access.mode, &instruction))
    }

    fn compare_exchange(
        &mut self,
        access: &Access,
        address: &Value,
        expected: &Value,
        new: &Value,
    ) -> Result<Value> {
        let (order, mut stored) = self.atomic(access)?;
        if stored.is_float() {
            stored = self.integer_mode(stored);
        }
        // A failed exchange stores nothing, and so releases nothing.
        let on_failure = match order {
            MemoryOrder::Release => MemoryOrder::Relaxed,
            MemoryOrder::AcquireRelease => MemoryOrder::Acquire,
            other => other,
        };
        let [expected, new] = [expected, new].map(|value| self.pack(value, stored));
        let operands = format!("{address}, {expected}, {new}");
        let instruction = spaced([
            "cmpxchg",
            word_if(access.volatile, "volatile"),
            &operands,
            ordering(order),
            ordering(on_failure),
        ]) + &self.access_suffix(access);
        let outcome = self.local_name(None);
        self.emit(format_args!("{outcome} = {instruction}"));
        Ok(self.read(
            stored,
            access.mode,
            &format!("extractvalue {{ {}, i1 }} {outcome}, 0", flat_type(stored)),
        ))
    }

    /// The operands are the destination, the source or the byte, and the size.
    fn bulk_access(&mut self, stem: &str, access: &BulkAccess, operands: &[Value]) -> String {
        let mut overloads: Vec<Mode> = operands.iter().map(|operand| operand.mode).collect();
        overloads.retain(|&mode| mode != Mode::I8);
        let mut arguments = operands.to_vec();
        for address in arguments.iter_mut().filter(|argument| argument.mode == Mode::Ptr) {
            address.ty = format!("ptr align {}", access.align.bytes());
        }
        arguments.push(Value::int(Mode::I1, access.volatile.into()));
        let stem = if access.inline { format!("{stem}.inline") } else { stem.into() };
        self.intrinsic(&stem, &overloads, None, &arguments)
    }

    fn allocate(&mut self, storage: &Storage, count: &Value) -> Result<Value> {
        if storage.region == Region::Stack {
            let ty = self.module.types.of_object(storage.ty);
            return Ok(
                self.define(Mode::Ptr, format_args!("alloca {ty}, {count}, align {}", storage.align.bytes()))
            );
        }
        let program = self.module.program;
        // The C library aligns what it allocates to two words.
        let promised =
            Align::new(2 * u64::from(program.data_layout().pointer_bits / 8)).expect("it is a power of two");
        if storage.align > promised {
            return Err(WriteError::new(format!(
                "the heap has no alignment of {} bytes",
                storage.align.bytes()
            )));
        }
        let size = program.types().layout(storage.ty).expect("a verified Alloc has a size").size;
        let call = self.external_call(
            "calloc",
            Some(Mode::Ptr),
            &[count.clone(), Value::int(count.mode, size as i64)],
        );
        let address = self.define(Mode::Ptr, call);
        // LLVM takes an allocation to succeed, whatever its size, if it can do without the memory. This use prevents that.
        self.emit(format_args!(r#"call void asm sideeffect "", "r"({address}) nounwind readnone"#));
        Ok(address)
    }

    fn lifetime_marker(&mut self, marker: Node, stem: &str, operands: &[Value]) -> Option<String> {
        let [_memory, slot] = self.graph.operands(marker);
        if !self.marked_slots.contains(slot) {
            return None;
        }
        let whole_object = Value::int(Mode::I64, -1);
        Some(self.intrinsic(stem, &[Mode::Ptr], None, &[whole_object, operands[0].clone()]))
    }
}
