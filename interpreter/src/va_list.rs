//! Where each target's C convention puts arguments, and how its `va_list` finds them.
//!
//! Clang expands `va_arg` into code that reads the fields of the list, so they must be the real ones. All conventions
//! fit one picture. Arguments go to general registers, to float registers or to the stack, and a variadic function
//! saves both kinds of register in its frame. A [`VaCursor`] is a position in each of the three areas:
//!
//! ```text
//! printf("%d %f %Lf", 1, 2.0, 3.0L) on x86-64
//!
//! general  | format | 1 |   |   |   |   |
//! float    | 2.0    |   |   |   |   |   |   |   |
//! stack    | 3.0L   |
//! ```
//!
//! A caller moves a cursor to decide where to write, and a callee to decide where to read. 32-bit ARM saves its
//! registers right below the arguments on the stack, so there both register areas are empty.

use firth_irgraph::{Mode, Parameter, Program, Types, VaList};
use smallvec::{SmallVec, smallvec};

use super::value::{element, width};
use super::{Memory, Stop, Value};

const GENERAL_REGISTER_BYTES: u64 = 8;
const FLOAT_REGISTER_BYTES: u64 = 16;
/// The size of the `i32` fields of a `va_list`.
const OFFSET_BYTES: u64 = 4;

/// The sizes of the areas in which a function saves its argument registers.
#[derive(Clone, Copy)]
struct SaveAreas {
    general: u64,
    float: u64,
}

impl SaveAreas {
    fn of(convention: VaList) -> Self {
        let (general, float) = match convention {
            VaList::SystemV => (6, 8),
            VaList::Aapcs64 => (8, 8),
            _ => (0, 0),
        };
        Self { general: general * GENERAL_REGISTER_BYTES, float: float * FLOAT_REGISTER_BYTES }
    }
}

/// The saved registers of one kind that have not been taken yet, as a range of addresses.
#[derive(Clone, Copy, Debug, Default)]
struct Registers {
    next: u64,
    end: u64,
}

impl Registers {
    /// The address of so many bytes of registers, if there are enough left.
    fn take(&mut self, size: u64) -> Option<u64> {
        let first = self.next;
        self.next = first.checked_add(size).filter(|&next| next <= self.end)?;
        Some(first)
    }
}

/// The position of the next variadic argument, which is what a `va_list` holds.
#[derive(Clone, Copy, Debug)]
pub struct VaCursor {
    general: Registers,
    float: Registers,
    stack: u64,
}

/// A part of an argument that lies in one place.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) mode: Mode,
    /// The position of its first bit within the argument.
    pub(super) first_bit: u64,
    pub(super) address: u64,
}

type Pieces = SmallVec<[Piece; 4]>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    General,
    Float,
    Stack,
}

pub(super) fn convention(program: &Program) -> VaList {
    program.target().description().va_list
}

fn classify(types: &Types, mode: Mode) -> Class {
    match mode {
        _ if width(types, mode) > 128 => Class::Stack,
        Mode::F80 => Class::Stack,
        Mode::Int(_) | Mode::Ptr => Class::General,
        _ => Class::Float,
    }
}

/// The scalars and vectors within a value, in order, with no address yet.
fn leaves(types: &Types, mode: Mode) -> Pieces {
    let mut found = Pieces::new();
    let mut pending = vec![(mode, 0)];
    while let Some((mode, first_bit)) = pending.pop() {
        let Mode::Aggregate(ty) = mode else {
            found.push(Piece { mode, first_bit, address: 0 });
            continue;
        };
        let elements = (0..types.element_count(ty)).rev().filter_map(|index| element(types, mode, index));
        pending.extend(elements.map(|(mode, offset)| (mode, first_bit + offset)));
    }
    found
}

impl VaCursor {
    /// That of a function which was given no variadic arguments. Each read through it is through null.
    pub(crate) const NONE: Self =
        Self { general: Registers { next: 0, end: 0 }, float: Registers { next: 0, end: 0 }, stack: 0 };

    /// The cursor before a call's first argument, if the three areas lie one after another from address 0.
    pub(super) fn before_first_argument(convention: VaList) -> Self {
        let SaveAreas { general, float } = SaveAreas::of(convention);
        Self {
            general: Registers { next: 0, end: general },
            float: Registers { next: general, end: general + float },
            stack: general + float,
        }
    }

    /// The same position in areas that lie so many bytes higher.
    pub(super) fn displaced(self, distance: u64) -> Self {
        let displace = |Registers { next, end }| Registers { next: next + distance, end: end + distance };
        Self { general: displace(self.general), float: displace(self.float), stack: self.stack + distance }
    }

    /// The address of the next argument that goes on the stack.
    pub(super) fn stack(self) -> u64 {
        self.stack
    }

    /// Moves past an argument, and tells where it lies. One that is passed by value lies where its only piece says.
    pub(super) fn take(&mut self, program: &Program, parameter: &Parameter) -> Pieces {
        let (types, convention) = (program.types(), convention(program));
        let mode = types.mode(parameter.ty).expect("an argument is a value");
        if convention == VaList::Aapcs64 && parameter.struct_return {
            // It has a register of its own, which is not saved.
            return Pieces::new();
        }
        if convention == VaList::Pointer || parameter.by_value.is_some() {
            return smallvec![Piece { mode, first_bit: 0, address: self.take_stack(program, parameter) }];
        }
        let mut pieces = leaves(types, mode);
        let is_homogeneous = pieces.iter().all(|piece| piece.mode == pieces[0].mode);
        if convention == VaList::Aapcs64 && is_homogeneous {
            self.take_together(program, parameter, &mut pieces);
        } else {
            for piece in &mut pieces {
                let mut alone = [Piece { first_bit: 0, ..*piece }];
                self.take_together(program, &types.of_mode(piece.mode).into(), &mut alone);
                piece.address = alone[0].address;
            }
        }
        pieces
    }

    /// Gives addresses to pieces of one mode. Either all go in registers, or the whole goes on the stack.
    fn take_together(&mut self, program: &Program, whole: &Parameter, pieces: &mut [Piece]) {
        let Some(&Piece { mode, .. }) = pieces.first() else { return };
        let class = classify(program.types(), mode);
        let (registers, stride) = match class {
            Class::Float => (&mut self.float, FLOAT_REGISTER_BYTES),
            _ => (&mut self.general, width(program.types(), mode).div_ceil(64) * GENERAL_REGISTER_BYTES),
        };
        if class != Class::Stack {
            let is_aapcs64 = convention(program) == VaList::Aapcs64;
            if is_aapcs64 {
                // An integer that takes two registers begins in an even one.
                registers.next = registers.next.checked_next_multiple_of(stride).unwrap_or(u64::MAX);
            }
            if let Some(first) = registers.take(stride * pieces.len() as u64) {
                for (index, piece) in (0..).zip(pieces) {
                    piece.address = first + index * stride;
                }
                return;
            }
            if is_aapcs64 {
                // Later arguments must not use the registers that this one has left.
                registers.next = registers.end;
            }
        }
        let first = self.take_stack(program, whole);
        for piece in pieces {
            piece.address = first.wrapping_add(piece.first_bit / 8);
        }
    }

    fn take_stack(&mut self, program: &Program, parameter: &Parameter) -> u64 {
        let ty = parameter.by_value.map_or(parameter.ty, |(ty, _)| ty);
        let size = program.types().layout(ty).expect("an argument has a layout").size;
        let address =
            self.stack.checked_next_multiple_of(stack_align(program, parameter)).unwrap_or(u64::MAX);
        self.stack = address.saturating_add(size.next_multiple_of(word_bytes(program)));
        address
    }

    /// Reads the `va_list` at an address.
    pub(super) fn load(memory: &Memory, convention: VaList, list: u64) -> Result<Self, Stop> {
        let pointer_bytes = memory.pointer_bytes();
        let pointer = |offset: u64| memory.read_pointer(list.wrapping_add(offset));
        let signed = |offset: u64| {
            memory.read_number(list.wrapping_add(offset), OFFSET_BYTES).map(|bits| i64::from(bits as i32))
        };
        let registers = |origin: u64, next: i64, end: u64| Registers {
            next: origin.wrapping_add_signed(next),
            end: origin.wrapping_add(end),
        };
        Ok(match convention {
            VaList::SystemV => {
                let sizes = SaveAreas::of(convention);
                let save_area = pointer(2 * OFFSET_BYTES + pointer_bytes)?;
                Self {
                    general: registers(save_area, signed(0)?, sizes.general),
                    float: registers(save_area, signed(OFFSET_BYTES)?, sizes.general + sizes.float),
                    stack: pointer(2 * OFFSET_BYTES)?,
                }
            }
            VaList::Aapcs64 => Self {
                stack: pointer(0)?,
                general: registers(pointer(pointer_bytes)?, signed(3 * pointer_bytes)?, 0),
                float: registers(pointer(2 * pointer_bytes)?, signed(3 * pointer_bytes + OFFSET_BYTES)?, 0),
            },
            _ => Self { stack: pointer(0)?, ..Self::NONE },
        })
    }

    /// Writes the `va_list` at an address.
    pub(super) fn store(self, memory: &mut Memory, convention: VaList, list: u64) -> Result<(), Stop> {
        let Self { general, float, stack } = self;
        let distance = |to: u64, from: u64| Value::int(Mode::I32, to.wrapping_sub(from) as i64);
        let fields: SmallVec<[Value; 5]> = match convention {
            VaList::SystemV => {
                let save_area = general.end.wrapping_sub(SaveAreas::of(convention).general);
                smallvec![
                    distance(general.next, save_area),
                    distance(float.next, save_area),
                    Value::pointer(stack),
                    Value::pointer(save_area),
                ]
            }
            VaList::Aapcs64 => smallvec![
                Value::pointer(stack),
                Value::pointer(general.end),
                Value::pointer(float.end),
                distance(general.next, general.end),
                distance(float.next, float.end),
            ],
            _ => smallvec![Value::pointer(stack)],
        };
        let mut address = list;
        for field in &fields {
            memory.store(address, field)?;
            address += if field.mode == Mode::Ptr { memory.pointer_bytes() } else { OFFSET_BYTES };
        }
        Ok(())
    }
}

fn word_bytes(program: &Program) -> u64 {
    u64::from(program.data_layout().pointer_bits / 8)
}

/// The alignment of an argument on the stack: at least a word. On ARM it is at most two words.
pub(super) fn stack_align(program: &Program, parameter: &Parameter) -> u64 {
    let natural = match parameter.by_value {
        Some((_, align)) => align,
        None => program.types().layout(parameter.ty).expect("an argument has a layout").align,
    };
    let wanted = natural.max(parameter.stack_align.unwrap_or_default()).bytes();
    let word = word_bytes(program);
    match convention(program) {
        VaList::SystemV => wanted.max(word),
        _ => wanted.clamp(word, 2 * word),
    }
}
