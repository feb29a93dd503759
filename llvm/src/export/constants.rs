//! Scalars, addresses and the initialisers of globals.
//!
//! An initialiser keeps its type where LLVM can spell it so. One that LLVM cannot, such as one with a union in it,
//! becomes a packed struct of its bytes and addresses.

use firth_irgraph::{
    Constant, ConstantKind, Entity, Mode, Opcode, Output, Reference, Run, Scalar, Symbol, TypeKind,
};

use super::body::label_name;
use super::text::{commas, quoted};
use super::types::{byte_array, flat_type};
use super::{Module, Result, WriteError};

/// A scalar, without its type.
pub(super) fn scalar(value: &Scalar) -> String {
    let bits = value.to_u128().unwrap_or_default();
    match value.mode() {
        Mode::I1 => value.is_one().to_string(),
        Mode::Ptr if value.is_zero() => "null".into(),
        Mode::Ptr => format!("inttoptr (i64 {} to ptr)", bits as i64),
        Mode::F16 => format!("0xH{bits:04X}"),
        Mode::F32 => format!("0x{:016X}", single_as_double(bits as u32)),
        Mode::F64 => format!("0x{bits:016X}"),
        Mode::F80 => format!("0xK{bits:020X}"),
        // LLVM writes the lower half first.
        Mode::F128 => format!("0xL{:016X}{:016X}", bits as u64, bits >> 64),
        _ => value.to_string(),
    }
}

/// LLVM spells a single by the bits of the equal double. A conversion could change a NaN, so that is done by hand.
fn single_as_double(bits: u32) -> u64 {
    const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    const FURTHER_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    let sign = u64::from(bits >> 31) << 63;
    let payload = u64::from(bits & ((1 << FRACTION_BITS) - 1));
    sign | f64::INFINITY.to_bits() | payload << FURTHER_BITS
}

/// A part of an initialiser that has yet to be written.
enum Piece {
    Constant(Constant),
    Text(&'static str),
}

impl Module<'_> {
    /// The address so many bytes after a constant one.
    pub(super) fn offset_address(&self, base: &str, offset: i64) -> String {
        let index = self.program.data_layout().index_mode();
        if offset == 0 { base.into() } else { format!("getelementptr (i8, ptr {base}, {index} {offset})") }
    }

    /// The address of an entity or a label.
    pub(super) fn address(&self, symbol: Symbol) -> Result<String> {
        match symbol {
            Symbol::Address(entity) => Ok(self.symbols.name(entity).into()),
            Symbol::Label(function, target) if self.has_label(function, target) => {
                Ok(format!("blockaddress({}, %{})", self.symbols.name(function), label_name(target)))
            }
            // Nothing jumps there, so any address will do that is not null.
            Symbol::Label(..) => Ok(scalar(&Scalar::from_bits(Mode::Ptr, 1))),
            other => Err(WriteError::new(format!("{other:?} has no address in LLVM IR"))),
        }
    }

    fn has_label(&self, function: Entity, target: u32) -> bool {
        let Some(graph) = self.program.graph(function) else { return false };
        graph.nodes_of([Opcode::IJmp]).any(|jump| graph.find_proj(jump, Output::Target(target)).is_some())
    }

    /// A constant with its type before it.
    pub(super) fn initialiser(&self, constant: Constant) -> Result<String> {
        if self.types.has_same_layout(self.program.constants().ty(constant))
            && let Some(typed) = self.typed_initialiser(constant)?
        {
            return Ok(typed);
        }
        let (mut types, mut fields) = (Vec::new(), Vec::new());
        for run in self.program.flatten(constant).map_err(WriteError::new)? {
            let (ty, value) = match &run {
                Run::Bytes(bytes) => (byte_array(run.size()), format!("c{}", quoted(bytes))),
                Run::Zeros(count) => (byte_array(*count), "zeroinitializer".into()),
                Run::Reference(reference) => {
                    let mode = self.mode_of_reference(reference);
                    (flat_type(mode), self.reference(reference, mode)?)
                }
            };
            fields.push(format!("{ty} {value}"));
            types.push(ty);
        }
        Ok(format!("<{{ {} }}> <{{ {} }}>", commas(types), commas(fields)))
    }

    /// Constants nest to any depth, so this keeps a stack of its own.
    fn typed_initialiser(&self, root: Constant) -> Result<Option<String>> {
        let constants = self.program.constants();
        let (mut text, mut pending) = (String::new(), vec![Piece::Constant(root)]);
        while let Some(piece) = pending.pop() {
            let constant = match piece {
                Piece::Constant(constant) => constant,
                Piece::Text(piece) => {
                    text.push_str(piece);
                    continue;
                }
            };
            let ty = constants.ty(constant);
            text.push_str(&self.types.of(ty));
            text.push(' ');
            let ConstantKind::Elements(elements) = constants.kind(constant) else {
                let Some(value) = self.simple_constant(constant)? else { return Ok(None) };
                text.push_str(&value);
                continue;
            };
            let (opening, closing) = match self.program.types().kind(ty) {
                TypeKind::Array(..) => ("[", "]"),
                TypeKind::Vector(..) => ("<", ">"),
                TypeKind::PackedStruct(_) => ("<{ ", " }>"),
                _ => ("{ ", " }"),
            };
            text.push_str(opening);
            pending.push(Piece::Text(closing));
            for (position, &element) in elements.iter().enumerate().rev() {
                pending.push(Piece::Constant(element));
                if position > 0 {
                    pending.push(Piece::Text(", "));
                }
            }
        }
        Ok(Some(text))
    }

    /// A constant that has no elements, without its type, if LLVM can spell it in that type.
    pub(super) fn simple_constant(&self, constant: Constant) -> Result<Option<String>> {
        let constants = self.program.constants();
        let mode = self.program.types().mode(constants.ty(constant)).expect("a constant has a layout");
        Ok(match constants.kind(constant) {
            ConstantKind::Scalar(value) => Some(scalar(value)),
            ConstantKind::Zero | ConstantKind::Undef => Some("zeroinitializer".into()),
            ConstantKind::Bytes(bytes) => Some(format!("c{}", quoted(bytes))),
            _ if mode.is_scalar() => self.computed_scalar(constant, mode)?,
            _ => None,
        })
    }

    /// A symbol or an expression. LLVM has few constant expressions, but enough for all that a linker can compute.
    fn computed_scalar(&self, constant: Constant, mode: Mode) -> Result<Option<String>> {
        let runs = self.program.flatten(constant).map_err(WriteError::new)?;
        if let [Run::Reference(reference)] = &runs[..]
            && !mode.is_float()
        {
            return self.reference(reference, mode).map(Some);
        }
        let mut bytes = Vec::new();
        for run in runs {
            match run {
                Run::Bytes(more) => bytes.extend(more),
                Run::Zeros(count) => bytes.resize(bytes.len() + count as usize, 0),
                Run::Reference(_) => return Ok(None),
            }
        }
        Ok(Some(scalar(&Scalar::from_le_bytes(mode, &bytes))))
    }

    fn mode_of_reference(&self, reference: &Reference) -> Mode {
        let bits = 8 * u16::from(reference.size);
        let is_address = reference.minus.is_none() && bits == self.program.data_layout().pointer_bits;
        if is_address { Mode::Ptr } else { Mode::Int(bits) }
    }

    /// `target - minus + addend` as an address or an integer.
    fn reference(&self, reference: &Reference, mode: Mode) -> Result<String> {
        let index = self.program.data_layout().index_mode();
        let address = self.offset_address(&self.address(reference.target)?, reference.addend);
        let Some(minus) = reference.minus else {
            return Ok(if mode == Mode::Ptr {
                address
            } else {
                format!("ptrtoint (ptr {address} to {mode})")
            });
        };
        let [left, right] =
            [address, self.address(minus)?].map(|side| format!("{index} ptrtoint (ptr {side} to {index})"));
        let difference = format!("sub ({left}, {right})");
        Ok(match mode {
            Mode::Ptr => format!("inttoptr ({index} {difference} to ptr)"),
            _ if mode == index => difference,
            _ => format!("trunc ({index} {difference} to {mode})"),
        })
    }
}
