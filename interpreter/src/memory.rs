//! One flat range of addresses, in which each byte has its bits, their unspecified mask, and a permission.
//!
//! Objects have a gap after them that cannot be accessed, and the room of one that has ended is handed out again
//! as late as can be afforded. So running off an object, and most uses of a dead one, are caught. An access that
//! jumps the gap into another live object is not.
//!
//! With 64-bit pointers the range lies far above 4 GiB, so that an address which has been cut to 32 bits is caught too.
//! A byte's *index* is its distance from the start of the range.

use std::collections::VecDeque;
use std::ops::Range;

use firth_irgraph::{AliasTag, Mode, Name, Program, Types};
use rustc_hash::FxHashMap;

use super::cell::{Cell, mask};
use super::{Limit, Options, Stop, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Permission {
    None = 0,
    Read = 1,
    Write = 3,
}

/// No object lies in the first page, so that a field of a null pointer cannot be accessed.
pub(super) const NULL_PAGE_SIZE: u64 = 4096;
/// The most that the range can hold. The addresses after it stand for labels.
const MAX_SIZE: u64 = 0xf000_0000;
/// Where the range usually starts if pointers have 64 bits. The lower halves of addresses are the same as with 32.
const HIGH_BASE: u64 = 0x5555 << 32;
/// No target gives a process more address space than this.
const MAX_ADDRESS_SPACE: u64 = 1 << 48;
/// Also lets eight bytes be read at once from any accessible address.
const GAP: u64 = 16;
/// Room is used again once this many bytes of its size class are waiting.
const QUARANTINE: u64 = 1 << 12;

/// The memory of a running program.
///
/// Each access is checked as the program's own are, and a bad one is a [`Stop`] that a library function can hand on.
#[derive(Debug)]
pub struct Memory {
    /// The address of the byte with index 0.
    base: u64,
    /// The alignment that every object has, whatever it asks for.
    least_align: u64,
    extra_gap: u64,
    pointer_bytes: u64,
    /// The size of the largest object that a real heap could hold.
    max_object_size: u64,
    bits: Vec<u8>,
    unspecified: Vec<u8>,
    permissions: Vec<u8>,
    /// The alias tag of each byte's last store, if tags are being checked.
    tags: Option<Vec<Option<AliasTag>>>,
    limit: u64,
    /// The addresses of ended objects, by the room that they took.
    unused: FxHashMap<u64, VecDeque<u64>>,
    /// The size of each live object on the heap.
    heap: FxHashMap<u64, u64>,
    /// The addresses and names of the globals that are [withheld](Self::withhold).
    withheld: Vec<(Range<u64>, Name)>,
}

/// Whether a run of this program follows alias tags.
pub(super) fn checks_tags(program: &Program, options: &Options) -> bool {
    options.check_alias_tags && !program.alias_types.tags().is_empty()
}

/// The address at which a range of this size starts. Where objects lie is one of the choices that the IR leaves open.
fn base_address(pointer_bits: u16, size: u64, choices: Option<u64>) -> u64 {
    let Some(seed) = choices else { return if pointer_bits == 64 { HIGH_BASE } else { 0 } };
    let mut random = fastrand::Rng::with_seed(seed);
    // The lower half of an address must stay positive, since it serves as the selector of a `catch`.
    let low = random.u64(..=(i32::MAX as u64).saturating_sub(size));
    let high = if pointer_bits == 64 { random.u64(1..MAX_ADDRESS_SPACE >> 32) } else { 0 };
    high << 32 | low
}

/// The room for an object and its gap, in one of four sizes for each power of two.
fn room(size: u64) -> u64 {
    (size + GAP).next_multiple_of(((size + GAP).next_power_of_two() / 8).max(GAP))
}

/// The eight bytes from an index on.
#[inline]
fn word(bytes: &[u8], index: usize) -> Option<u64> {
    bytes.get(index..)?.first_chunk().map(|&chunk| u64::from_le_bytes(chunk))
}

impl Memory {
    pub(super) fn new(program: &Program, options: &Options) -> Self {
        let layout = program.data_layout();
        let limit = options.max_memory.min(MAX_SIZE);
        let mut memory = Self {
            base: base_address(layout.pointer_bits, limit, options.choices),
            least_align: if options.choices.is_some() { 1 } else { GAP },
            extra_gap: options.extra_gap.into(),
            pointer_bytes: u64::from(layout.pointer_bits / 8),
            max_object_size: layout.max_object_size().min(MAX_ADDRESS_SPACE),
            bits: Vec::new(),
            unspecified: Vec::new(),
            permissions: Vec::new(),
            tags: checks_tags(program, options).then(Vec::new),
            limit,
            unused: Default::default(),
            heap: Default::default(),
            withheld: Vec::new(),
        };
        memory.grow(NULL_PAGE_SIZE);
        memory
    }

    /// The size of an address, and so of C's `size_t` and `long`.
    pub fn pointer_bytes(&self) -> u64 {
        self.pointer_bytes
    }

    /// The first of the addresses that no object can have.
    pub(super) fn end_address(&self) -> u64 {
        self.base + self.limit
    }

    /// Whether no heap could hold an object of this size. Only then does an allocation fail in the program's eyes, so
    /// that the outcome does not depend on the limit on memory.
    pub(crate) fn exceeds_any_heap(&self, size: u64) -> bool {
        size > self.max_object_size
    }

    /// An address outside the range gets an index at which no byte is.
    #[inline]
    fn index(&self, address: u64) -> usize {
        usize::try_from(address.wrapping_sub(self.base)).unwrap_or(usize::MAX)
    }

    /// The indices of an object's bytes.
    fn extent(&self, address: u64, size: u64) -> Range<usize> {
        let first = self.index(address);
        first..first + size as usize
    }

    fn grow(&mut self, size: u64) {
        for bytes in [&mut self.bits, &mut self.unspecified, &mut self.permissions] {
            bytes.resize(size as usize, 0);
        }
        if let Some(tags) = &mut self.tags {
            tags.resize(size as usize, None);
        }
    }

    /// The address of an ended object that has waited long enough for its room to be taken again.
    fn reusable(&mut self, room: u64, align: u64) -> Option<u64> {
        let waiting = self.unused.get_mut(&room)?;
        if (waiting.len() as u64) * room < QUARANTINE {
            return None;
        }
        waiting.pop_front_if(|address| address.is_multiple_of(align))
    }

    /// A new object, whose bytes are unspecified.
    pub(super) fn reserve(&mut self, size: u64, align: u64) -> Result<u64, Stop> {
        if size > self.limit || align > self.limit {
            return Err(Stop::Limit(Limit::Memory));
        }
        let room = room(size);
        let address = match self.reusable(room, align) {
            Some(address) => address,
            None => {
                let unused = self.base + self.bits.len() as u64 + self.extra_gap;
                let address = unused.next_multiple_of(align.max(self.least_align));
                let size_needed = address - self.base + room;
                if size_needed > self.limit {
                    return Err(Stop::Limit(Limit::Memory));
                }
                self.grow(size_needed);
                address
            }
        };
        self.revive(address, size);
        Ok(address)
    }

    pub(super) fn release(&mut self, address: u64, size: u64) {
        self.permit(address, size, Permission::None);
        self.unused.entry(room(size)).or_default().push_back(address);
    }

    /// Makes an object's bytes writable, unspecified and untyped.
    pub(super) fn revive(&mut self, address: u64, size: u64) {
        self.permit(address, size, Permission::Write);
        let extent = self.extent(address, size);
        self.unspecified[extent.clone()].fill(0xff);
        self.retag(extent, None);
    }

    pub(super) fn permit(&mut self, address: u64, size: u64, permission: Permission) {
        let extent = self.extent(address, size);
        self.permissions[extent].fill(permission as u8);
    }

    /// Makes any access to a global an error that names it, since nobody knows its value.
    pub(super) fn withhold(&mut self, address: u64, size: u64, name: Name) {
        self.permit(address, size, Permission::None);
        self.withheld.push((address..address + size, name));
    }

    /// How many bytes of a live object there are from an address in it onwards.
    pub(super) fn bytes_to_end_of_object(&self, address: u64) -> Option<u64> {
        let permissions = self.permissions.get(self.index(address)..)?;
        let count = memchr::memchr(Permission::None as u8, permissions)?;
        (count > 0).then_some(count as u64)
    }

    /// A new object on the heap, whose bytes are unspecified. Panics unless `align` is a power of two.
    pub fn allocate(&mut self, size: u64, align: u64) -> Result<u64, Stop> {
        assert!(align.is_power_of_two(), "an alignment is a power of two");
        let address = self.reserve(size, align)?;
        self.heap.insert(address, size);
        Ok(address)
    }

    /// The size of the live heap object that starts at an address.
    pub(crate) fn allocated_size(&self, address: u64) -> Option<u64> {
        self.heap.get(&address).copied()
    }

    /// Ends an object on the heap. The null address is ignored.
    pub fn free(&mut self, address: u64) -> Result<(), Stop> {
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

    /// Whether each of one to eight bytes has a permission. They are all tested at once.
    #[inline]
    fn allows(&self, index: usize, size: u32, needed: Permission) -> bool {
        let wanted = u64::from_le_bytes([needed as u8; 8]) & mask(8 * size);
        word(&self.permissions, index).is_some_and(|permissions| permissions & wanted == wanted)
    }

    /// Reads one to eight bytes, if that is allowed.
    #[inline]
    pub(super) fn load_cell(&self, address: u64, size: u32) -> Option<Cell> {
        let index = self.index(address);
        let cell = Cell { bits: word(&self.bits, index)?, unspecified: word(&self.unspecified, index)? };
        self.allows(index, size, Permission::Read).then(|| cell.truncate(8 * size))
    }

    /// Writes one to eight bytes, and tells whether that was allowed. It leaves their tags alone.
    #[inline]
    pub(super) fn store_cell(&mut self, address: u64, size: u32, cell: Cell) -> bool {
        let index = self.index(address);
        if !self.allows(index, size, Permission::Write) {
            return false;
        }
        for (bytes, new) in [(&mut self.bits, cell.bits), (&mut self.unspecified, cell.unspecified)] {
            let chunk: &mut [u8; 8] = bytes[index..].first_chunk_mut().expect("it has a permission");
            *chunk = (u64::from_le_bytes(*chunk) & !mask(8 * size) | new).to_le_bytes();
        }
        true
    }

    /// The indices of the bytes of an access, if it is allowed.
    fn range(&self, address: u64, size: u64, needed: Permission) -> Result<Range<usize>, Stop> {
        if size == 0 {
            return Ok(0..0);
        }
        let first = self.index(address);
        let range = first..first.saturating_add(usize::try_from(size).unwrap_or(usize::MAX));
        let common = match self.permissions.get(range.clone()) {
            Some(permissions) => permissions.iter().fold(u8::MAX, |common, permission| common & permission),
            None => Permission::None as u8,
        };
        if common & needed as u8 == needed as u8 {
            return Ok(range);
        }
        if let Some((_, name)) = self.withheld.iter().find(|(extent, _)| extent.contains(&address)) {
            return Err(Stop::Unsupported(format!(
                "neither the program nor the library defines the global `{name}`"
            )));
        }
        let verb = if needed == Permission::Read { "read" } else { "write" };
        let place = match common {
            _ if address < NULL_PAGE_SIZE => "through a null address",
            0 => "outside any live object",
            _ => "of constant data",
        };
        Err(Stop::undefined(format_args!("a {size}-byte {verb} {place}, at {address:#x}")))
    }

    /// The indices of the bytes of a write, if it is allowed. They get its tag.
    fn overwrite(&mut self, address: u64, size: u64, tag: Option<AliasTag>) -> Result<Range<usize>, Stop> {
        let range = self.range(address, size, Permission::Write)?;
        self.retag(range.clone(), tag);
        Ok(range)
    }

    fn retag(&mut self, range: Range<usize>, tag: Option<AliasTag>) {
        if let Some(tags) = &mut self.tags {
            tags[range].fill(tag);
        }
    }

    /// The tags of the last stores to bytes that have just been read. There are none unless tags are being checked.
    pub(super) fn tags(&self, address: u64, size: u64) -> impl Iterator<Item = AliasTag> {
        let tags = self.tags.as_ref().and_then(|tags| tags.get(self.index(address)..));
        tags.unwrap_or_default().iter().take(size as usize).flatten().copied()
    }

    /// Reads a value. An integer takes the fewest whole bytes that hold it.
    pub fn load(&self, types: &Types, mode: Mode, address: u64) -> Result<Value, Stop> {
        let mut value = Value::unspecified(types, mode);
        let range = self.range(address, value.width.div_ceil(8), Permission::Read)?;
        for (index, cell) in range.step_by(8).zip(&mut value.cells) {
            let within_value = cell.unspecified;
            let [bits, unspecified] =
                [&self.bits, &self.unspecified].map(|bytes| word(bytes, index).expect("a gap follows"));
            *cell = Cell { bits, unspecified }.map(|field| field & within_value);
        }
        Ok(value)
    }

    /// Writes a value. The spare bits of its last byte become zero.
    pub fn store(&mut self, address: u64, value: &Value) -> Result<(), Stop> {
        self.store_with_tag(address, value, None)
    }

    pub(super) fn store_with_tag(
        &mut self,
        address: u64,
        value: &Value,
        tag: Option<AliasTag>,
    ) -> Result<(), Stop> {
        let size = if value.mode == Mode::Ptr { self.pointer_bytes } else { value.width.div_ceil(8) };
        self.overwrite(address, size, tag)?;
        for (offset, cell) in (0..size).step_by(8).zip(&value.cells) {
            let count = (size - offset).min(8) as u32;
            self.store_cell(address + offset, count, cell.truncate(8 * count));
        }
        Ok(())
    }

    /// So many bytes, each with the mask of its unspecified bits.
    pub fn read_masked(&self, address: u64, size: u64) -> Result<(&[u8], &[u8]), Stop> {
        let range = self.range(address, size, Permission::Read)?;
        Ok((&self.bits[range.clone()], &self.unspecified[range]))
    }

    /// So many bytes, none of which may have an unspecified bit.
    pub fn read(&self, address: u64, size: u64) -> Result<&[u8], Stop> {
        let (bytes, masks) = self.read_masked(address, size)?;
        if masks.iter().all(|&mask| mask == 0) {
            Ok(bytes)
        } else {
            Err(Stop::unspecified(format_args!("the bytes at {address:#x}")))
        }
    }

    /// The unsigned number in one to eight bytes, none of which may have an unspecified bit.
    pub(crate) fn read_number(&self, address: u64, size: u64) -> Result<u64, Stop> {
        let mut bytes = [0; 8];
        bytes[..size as usize].copy_from_slice(self.read(address, size)?);
        Ok(u64::from_le_bytes(bytes))
    }

    /// The address that is stored at an address.
    pub fn read_pointer(&self, address: u64) -> Result<u64, Stop> {
        self.read_number(address, self.pointer_bytes)
    }

    /// The bytes before the first zero, but no more than `most`.
    pub fn read_string(&self, address: u64, most: u64) -> Result<&[u8], Stop> {
        for length in 0..most {
            if self.read(address.wrapping_add(length), 1)? == [0] {
                return self.read(address, length);
            }
        }
        self.read(address, most)
    }

    /// Writes bytes.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        let range = self.overwrite(address, bytes.len() as u64, None)?;
        self.bits[range.clone()].copy_from_slice(bytes);
        self.unspecified[range].fill(0);
        Ok(())
    }

    /// Copies bytes, which may overlap and may be unspecified.
    pub fn copy(&mut self, destination: u64, source: u64, size: u64) -> Result<(), Stop> {
        let from = self.range(source, size, Permission::Read)?;
        let to = self.overwrite(destination, size, None)?;
        self.bits.copy_within(from.clone(), to.start);
        self.unspecified.copy_within(from, to.start);
        Ok(())
    }

    /// As `copy`, but the two must not overlap other than by being the same.
    pub(crate) fn copy_apart(&mut self, destination: u64, source: u64, size: u64) -> Result<(), Stop> {
        if (1..size).contains(&destination.abs_diff(source)) {
            return Err(Stop::undefined("the source and the destination of a copy overlap"));
        }
        self.copy(destination, source, size)
    }

    /// Sets so many bytes to the lowest byte of a value, which must be an integer.
    pub fn fill(&mut self, destination: u64, byte: &Value, size: u64) -> Result<(), Stop> {
        let range = self.overwrite(destination, size, None)?;
        self.bits[range.clone()].fill(byte.cells[0].bits as u8);
        self.unspecified[range].fill(byte.cells[0].unspecified as u8);
        Ok(())
    }
}
