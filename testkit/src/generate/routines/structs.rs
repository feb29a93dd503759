//! Small structs that are copied, passed and returned, as in C++'s `V d = a + b + a`.
//!
//! None has padding. Their bytes reach no global, so their floats may be NaNs.

use firth_irgraph::{
    Access, Align, BulkAccess, Mode, Node, Op, Parameter, Program, Signature, Storage, Type, TypeKind,
};

use super::declare;
use crate::generate::Features;
use crate::generate::body::Body;
use crate::generate::functions::Callee;
use crate::generate::recipe::{Choices, Kind, when};

/// How an operand gets to `combine`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Travel {
    Reference,
    ByValue,
    InRegisters,
}

/// What a struct starts as.
#[derive(Clone, Copy)]
enum Initialiser {
    Fields,
    Zeros,
    Constant,
    Object,
}

pub(super) struct Structs {
    ty: Type,
    align: Align,
    size: i64,
    /// The mode and offset of each field.
    fields: Vec<(Mode, i64)>,
    travel: Travel,
    /// If not, the first parameter is the address for the result.
    returns_in_registers: bool,
    pub(super) combine: Callee,
}

impl Structs {
    pub(super) fn declare(program: &mut Program, choices: &mut Choices, features: &Features) -> Self {
        let floats = when(features.floats, 1);
        let modes = choices.weighted::<&[Mode]>(&[
            (2, &[Mode::I32; 2]),
            (1, &[Mode::I32; 5]),
            (1, &[Mode::I16, Mode::I8, Mode::I8]),
            (1, &[Mode::I64, Mode::I32, Mode::I32]),
            (floats, &[Mode::F32; 2]),
            (floats, &[Mode::F64; 3]),
        ]);
        let types = program.types();
        let ty = types.intern(TypeKind::Struct(modes.iter().map(|&mode| types.of_mode(mode)).collect()));
        let ty = ty.expect("it is small");
        let layout = types.layout(ty).expect("it has a layout");
        let (align, size) = (layout.align, layout.size as i64);
        let fields =
            modes.iter().zip(&layout.offsets).map(|(&mode, &offset)| (mode, offset as i64)).collect();

        let travel = choices.weighted(&[
            (2, Travel::Reference),
            (when(features.by_value, 3), Travel::ByValue),
            (when(features.aggregates, 1), Travel::InRegisters),
        ]);
        let returns_in_registers = choices.one_in(3) && features.aggregates;
        let mut operand = Parameter::from(if travel == Travel::InRegisters { ty } else { types.pointer() });
        operand.by_value = (travel == Travel::ByValue).then_some((ty, align));
        let mut signature = Signature::new([], returns_in_registers.then_some(ty));
        if !returns_in_registers {
            let mut result = Parameter::from(types.pointer());
            result.struct_return = true;
            result.no_alias = features.no_alias;
            signature.parameters.push(result);
        }
        signature.parameters.extend([operand; 2]);
        let combine = declare(program, choices, "combine", signature);
        Self { ty, align, size, fields, travel, returns_in_registers, combine }
    }

    fn whole(&self) -> Access {
        Access::new(Mode::Aggregate(self.ty), self.align)
    }
}

impl Body<'_> {
    fn field_address(&mut self, base: Node, position: usize) -> Node {
        let (_, offset) = self.world.routines.structs.fields[position];
        if offset == 0 { base } else { self.at_offset(base, offset) }
    }

    /// Reads a field of a struct that is a value, or at an address.
    fn read_field(&mut self, whole: Node, position: usize) -> Node {
        let (mode, _) = self.world.routines.structs.fields[position];
        if self.b.mode(whole) != Mode::Ptr {
            return self.b.floating(Op::Extract(position as u32), mode, &[whole]);
        }
        let address = self.field_address(whole, position);
        self.b.load_value(mode, address)
    }

    fn write_field(&mut self, base: Node, position: usize, value: Node) {
        let address = self.field_address(base, position);
        self.b.store_value(address, value);
    }

    pub(super) fn combine_body(&mut self) {
        let (structs, parameters) = (&self.world.routines.structs, self.parameters());
        let [.., left, right] = parameters[..] else { unreachable!("it has two operands") };
        let mut results = Vec::new();
        for position in 0..structs.fields.len() {
            let first = self.read_field(left, position);
            let tripled = self.tripled(first);
            if structs.travel == Travel::ByValue && !self.choices.one_in(3) {
                // The caller must not see this, nor may the other operand if that is the same struct.
                self.write_field(left, position, tripled);
            }
            let second = self.read_field(right, position);
            results.push(self.plus(tripled, second));
        }
        if structs.returns_in_registers {
            let whole = self.b.compose(Mode::Aggregate(structs.ty), &results);
            return self.b.ret(Some(whole));
        }
        for (position, result) in results.into_iter().enumerate() {
            self.write_field(parameters[0], position, result);
        }
        self.b.ret(None);
    }

    fn new_struct(&mut self) -> Node {
        let structs = &self.world.routines.structs;
        self.b.slot(Storage::stack(structs.ty, structs.align))
    }

    fn copy_struct(&mut self, destination: Node, source: Node) {
        let structs = &self.world.routines.structs;
        let size = self.index(structs.size);
        self.b.effect(Op::CopyMemory(BulkAccess::new(structs.align)), &[destination, source, size]);
    }

    fn initialised_struct(&mut self) -> Node {
        let (structs, slot) = (&self.world.routines.structs, self.new_struct());
        let initialiser = self.choices.weighted(&[
            (4, Initialiser::Fields),
            (1, Initialiser::Zeros),
            (2, Initialiser::Constant),
            (2, Initialiser::Object),
        ]);
        match initialiser {
            Initialiser::Fields => {
                for (position, &(mode, _)) in structs.fields.iter().enumerate() {
                    let value = self.simply(|this| this.right_operand(mode));
                    self.write_field(slot, position, value);
                }
            }
            Initialiser::Zeros => {
                let (zero, size) = (self.b.int(Mode::I8, 0), self.index(structs.size));
                self.b.effect(Op::FillMemory(BulkAccess::new(structs.align)), &[slot, zero, size]);
            }
            Initialiser::Constant => {
                let table = self.b.address(self.world.table);
                self.copy_struct(slot, table);
            }
            Initialiser::Object => {
                let object = self.simply(Self::object);
                self.copy_struct(slot, object);
            }
        }
        slot
    }

    /// Calls `combine` on the structs at two addresses, and gives the address of its result.
    fn combined(&mut self, operands: [Node; 2]) -> Node {
        let (structs, result) = (&self.world.routines.structs, self.new_struct());
        let mut arguments = if structs.returns_in_registers { Vec::new() } else { vec![result] };
        for operand in operands {
            let is_loaded = structs.travel == Travel::InRegisters;
            arguments.push(if is_loaded { self.b.load(structs.whole(), operand) } else { operand });
        }
        if self.choices.one_in(3) {
            self.b.effect(Op::LifetimeStart, &[result]);
        }
        let returned = self.b.call(structs.combine.entity, &arguments);
        if structs.returns_in_registers {
            self.b.store(structs.whole(), result, returned);
        }
        result
    }

    pub(super) fn struct_expression(&mut self) {
        let first = self.part(Kind::Compound, Self::initialised_struct);
        let second =
            if self.choices.one_in(2) { self.part(Kind::Compound, Self::initialised_struct) } else { first };
        let mut result = self.combined([first, second]);
        if self.choices.one_in(3) {
            result = self.combined([result, first]);
        }
        if self.choices.one_in(3) {
            let copy = self.new_struct();
            self.copy_struct(copy, result);
            result = copy;
        }
        for whole in [result, first] {
            let position = self.choices.below(self.world.routines.structs.fields.len());
            let field = self.read_field(whole, position);
            self.keep(field);
        }
    }
}
