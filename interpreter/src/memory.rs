//! A flat 32-bit address space, in which each byte has its bits, their unspecified mask, and a permission.
//!
//! Objects have a gap after them that cannot be accessed, and the room of one that has ended is handed out again
//! as late as can be afforded. So running off an object, and most uses of a dead one, are caught. An access that
//! jumps the gap into another live object is not.

use std::collections::VecDeque;

use firth_irgraph::{Mode, Types};
use rustc_hash::FxHashMap;

use super::cell::{Cell, mask};
use super::image::FIRST_LABEL;
use super::{Limit, Stop, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Permission {
    None = 0,
    Read = 1,
    Write = 3,
}

/// No object lies in the first page, so that a field of a null pointer cannot be accessed.
const FIRST_ADDRESS: usize = 4096;
/// Also lets eight bytes be read at once from any accessible address.
const GAP: u64 = 16;
/// Room is used again once this many bytes of its size class are waiting.
const QUARANTINE: u64 = 1 << 12;

/// The memory of a running program.
///
/// An address is a `u32`: the address space is 4 GiB at most, whatever the width of the target's pointers. Each
/// access is checked as the program's own are, and a bad one is a [`Stop`] that a library function can hand on.
#[derive(Debug)]
pub struct Memory {
    bits: Vec<u8>,
    unspecified: Vec<u8>,
    permissions: Vec<u8>,
    limit: u64,
    /// The addresses of ended objects, by the room that they took.
    unused: FxHashMap<u64, VecDeque<u32>>,
    /// The size of each live object on the heap.
    heap: FxHashMap<u32, u32>,
}

/// The room for an object and its gap, in one of four sizes for each power of two.
fn room(size: u64) -> u64 {
    (size + GAP).next_multiple_of(((size + GAP).next_power_of_two() / 8).max(GAP))
}

#[inline]
fn word(bytes: &[u8], address: usize) -> Option<u64> {
    bytes.get(address..)?.first_chunk().map(|&chunk| u64::from_le_bytes(chunk))
}

impl Memory {
    pub(super) fn new(limit: u64) -> Self {
        let [bits, unspecified, permissions] = [(); 3].map(|()| vec![0; FIRST_ADDRESS]);
        Self {
            bits,
            unspecified,
            permissions,
            limit: limit.min(FIRST_LABEL.into()),
            unused: Default::default(),
            heap: Default::default(),
        }
    }

    /// A new object, whose bytes are unspecified.
    pub(super) fn reserve(&mut self, size: u64, align: u64) -> Result<u32, Stop> {
        if size > self.limit {
            return Err(Stop::Limit(Limit::Memory));
        }
        let (room, fresh) = (room(size), (self.bits.len() as u64).next_multiple_of(align.max(GAP)));
        let is_due = |waiting: &&mut VecDeque<u32>| waiting.len() as u64 * room >= QUARANTINE;
        let reused = self
            .unused
            .get_mut(&room)
            .filter(is_due)
            .and_then(|waiting| waiting.pop_front_if(|old| u64::from(*old) % align == 0));
        let address = match reused {
            Some(address) => address,
            None if fresh + room > self.limit => return Err(Stop::Limit(Limit::Memory)),
            None => {
                for bytes in [&mut self.bits, &mut self.unspecified, &mut self.permissions] {
                    bytes.resize((fresh + room) as usize, 0);
                }
                fresh as u32
            }
        };
        self.revive(address, size as u32);
        Ok(address)
    }

    pub(super) fn release(&mut self, address: u32, size: u32) {
        self.permit(address, size, Permission::None);
        self.unused.entry(room(size.into())).or_default().push_back(address);
    }

    /// Makes an object's bytes writable and unspecified.
    pub(super) fn revive(&mut self, address: u32, size: u32) {
        self.permit(address, size, Permission::Write);
        self.unspecified[address as usize..][..size as usize].fill(0xff);
    }

    pub(super) fn permit(&mut self, address: u32, size: u32, permission: Permission) {
        self.permissions[address as usize..][..size as usize].fill(permission as u8);
    }

    /// A new object on the heap, whose bytes are unspecified. Panics unless `align` is a power of two.
    pub fn allocate(&mut self, size: u64, align: u64) -> Result<u32, Stop> {
        assert!(align.is_power_of_two(), "an alignment is a power of two");
        self.reserve(size, align).inspect(|&address| _ = self.heap.insert(address, size as u32))
    }

    /// The size of the live heap object that starts at an address.
    pub(crate) fn allocated_size(&self, address: u32) -> Option<u32> {
        self.heap.get(&address).copied()
    }

    /// Ends an object on the heap. The null address is ignored.
    pub fn free(&mut self, address: u32) -> Result<(), Stop> {
        match self.heap.remove(&address) {
            Some(size) => self.release(address, size),
            None if address == 0 => {}
            None => {
                return Err(Stop::undefined(format_args!(
                    "{address:#x} is freed, but no live heap object starts there"
                )));
            }
        }
        Ok(())
    }

    #[inline]
    fn allows(&self, address: usize, size: u32, needed: Permission) -> bool {
        let wanted = u64::from_le_bytes([needed as u8; 8]) & mask(8 * size);
        word(&self.permissions, address).is_some_and(|permissions| permissions & wanted == wanted)
    }

    /// Reads one to eight bytes, if that is allowed.
    #[inline]
    pub(super) fn load_cell(&self, address: usize, size: u32) -> Option<Cell> {
        let cell = Cell { bits: word(&self.bits, address)?, unspecified: word(&self.unspecified, address)? };
        self.allows(address, size, Permission::Read).then(|| cell.truncate(8 * size))
    }

    /// Writes one to eight bytes, and tells whether that was allowed.
    #[inline]
    pub(super) fn store_cell(&mut self, address: usize, size: u32, cell: Cell) -> bool {
        if !self.allows(address, size, Permission::Write) {
            return false;
        }
        for (bytes, new) in [(&mut self.bits, cell.bits), (&mut self.unspecified, cell.unspecified)] {
            let chunk: &mut [u8; 8] = bytes[address..].first_chunk_mut().expect("it has a permission");
            *chunk = (u64::from_le_bytes(*chunk) & !mask(8 * size) | new).to_le_bytes();
        }
        true
    }

    fn range(&self, address: u32, size: u64, needed: Permission) -> Result<std::ops::Range<usize>, Stop> {
        let end = u64::from(address).saturating_add(size);
        let range = if size == 0 { 0..0 } else { address as usize..end as usize };
        let common = self
            .permissions
            .get(range.clone())
            .map_or(0, |bytes| bytes.iter().fold(u8::MAX, |common, byte| common & byte));
        if common & needed as u8 == needed as u8 {
            return Ok(range);
        }
        let verb = if needed == Permission::Read { "read" } else { "write" };
        let place = match common {
            _ if (address as usize) < FIRST_ADDRESS => "through a null address",
            0 => "outside any live object",
            _ => "of constant data",
        };
        Err(Stop::undefined(format_args!("a {size}-byte {verb} {place}, at {address:#x}")))
    }

    /// Reads a value. An integer takes the fewest whole bytes that hold it.
    pub fn load(&self, types: &Types, mode: Mode, address: u32) -> Result<Value, Stop> {
        let mut value = Value::unspecified(types, mode);
        let range = self.range(address, value.width.div_ceil(8), Permission::Read)?;
        for (index, cell) in value.cells.iter_mut().enumerate() {
            let field = |bytes: &[u8]| {
                word(bytes, range.start + 8 * index).expect("a gap follows") & cell.unspecified
            };
            *cell = Cell { bits: field(&self.bits), unspecified: field(&self.unspecified) };
        }
        Ok(value)
    }

    /// Writes a value. The spare bits of its last byte become zero.
    pub fn store(&mut self, address: u32, value: &Value) -> Result<(), Stop> {
        let range = self.range(address, value.width.div_ceil(8), Permission::Write)?;
        for (first, &cell) in range.clone().step_by(8).zip(&value.cells) {
            self.store_cell(first, (range.end - first).min(8) as u32, cell);
        }
        Ok(())
    }

    /// So many bytes, each with the mask of its unspecified bits.
    pub fn read_masked(&self, address: u32, size: u64) -> Result<(&[u8], &[u8]), Stop> {
        self.range(address, size, Permission::Read)
            .map(|range| (&self.bits[range.clone()], &self.unspecified[range]))
    }

    /// So many bytes, none of which may have an unspecified bit.
    pub fn read(&self, address: u32, size: u64) -> Result<&[u8], Stop> {
        let (bytes, masks) = self.read_masked(address, size)?;
        if masks.iter().all(|&mask| mask == 0) {
            Ok(bytes)
        } else {
            Err(Stop::unspecified(format_args!("the bytes at {address:#x}")))
        }
    }

    /// The bytes before the first zero, but no more than `most`.
    pub fn read_string(&self, address: u32, most: u64) -> Result<&[u8], Stop> {
        for length in 0..most {
            if self.read(address.wrapping_add(length as u32), 1)? == [0] {
                return self.read(address, length);
            }
        }
        self.read(address, most)
    }

    /// Writes bytes.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Stop> {
        let range = self.range(address, bytes.len() as u64, Permission::Write)?;
        self.bits[range.clone()].copy_from_slice(bytes);
        self.unspecified[range].fill(0);
        Ok(())
    }

    /// Copies bytes, which may overlap and may be unspecified.
    pub fn copy(&mut self, destination: u32, source: u32, size: u64) -> Result<(), Stop> {
        let (from, to) =
            (self.range(source, size, Permission::Read)?, self.range(destination, size, Permission::Write)?);
        self.bits.copy_within(from.clone(), to.start);
        self.unspecified.copy_within(from, to.start);
        Ok(())
    }

    /// As `copy`, but unless they may, the two must not overlap other than by being the same.
    pub(crate) fn checked_copy(
        &mut self,
        destination: u32,
        source: u32,
        size: u32,
        may_overlap: bool,
    ) -> Result<(), Stop> {
        if !may_overlap && (1..size).contains(&destination.abs_diff(source)) {
            return Err(Stop::undefined("the source and the destination of a copy overlap"));
        }
        self.copy(destination, source, size.into())
    }

    /// Sets so many bytes to the lowest byte of a value, which must be an integer.
    pub fn fill(&mut self, destination: u32, byte: &Value, size: u64) -> Result<(), Stop> {
        let range = self.range(destination, size, Permission::Write)?;
        self.bits[range.clone()].fill(byte.cells[0].bits as u8);
        self.unspecified[range].fill(byte.cells[0].unspecified as u8);
        Ok(())
    }
}
