//! `malloc` and its family, and C++'s `new` and `delete`.

use firth_irgraph::Mode;

use super::call::{EINVAL, ENOMEM};
use super::exceptions::throw_standard;
use super::{Call, Result};
use crate::{Library, Value};

/// The mangled names of `size_t`, which is an `unsigned int` on 32-bit ARM and an `unsigned long` elsewhere.
const SIZE_TYPES: [&str; 2] = ["j", "m"];
const ALIGNMENT: &str = "St11align_val_t";
const NO_THROW: &str = "RKSt9nothrow_t";

/// A new object with at least the heap's own alignment, or null.
fn allocate(call: &mut Call, size: u64, align: u64) -> Result<u64> {
    if call.memory().exceeds_any_heap(size.max(align)) {
        call.set_errno(ENOMEM)?;
        return Ok(0);
    }
    let align = align.next_power_of_two().max(call.heap_align());
    call.memory_mut().allocate(size, align)
}

fn malloc(call: &mut Call) -> Result<u64> {
    allocate(call, call.size(0)?, 1)
}

pub(super) fn free(call: &mut Call) -> Result<()> {
    let address = call.address(0)?;
    call.memory_mut().free(address)
}

fn calloc(call: &mut Call) -> Result<u64> {
    let size = call.size(0)?.saturating_mul(call.size(1)?);
    let address = allocate(call, size, 1)?;
    if address != 0 {
        call.memory_mut().fill(address, &Value::int(Mode::I8, 0), size)?;
    }
    Ok(address)
}

/// Always moves the object, which exposes a pointer that is kept to the old one.
fn realloc(call: &mut Call) -> Result<u64> {
    let (old, size) = (call.address(0)?, call.size(1)?);
    if old != 0 && size == 0 {
        call.memory_mut().free(old)?;
        return Ok(0);
    }
    let kept = size.min(call.memory().allocated_size(old).unwrap_or(0));
    let new = allocate(call, size, 1)?;
    if new != 0 {
        call.memory_mut().copy(new, old, kept)?;
        call.memory_mut().free(old)?;
    }
    Ok(new)
}

fn posix_memalign(call: &mut Call) -> Result<i32> {
    let align = call.size(1)?;
    if align < call.pointer_bytes() || !align.is_power_of_two() {
        return Ok(EINVAL);
    }
    let address = allocate(call, call.size(2)?, align)?;
    if address == 0 {
        return Ok(ENOMEM);
    }
    call.set_pointer(call.address(0)?, address)?;
    Ok(0)
}

fn new_or_throw(call: &mut Call, align: u64) -> Result<u64> {
    let address = allocate(call, call.size(0)?, align)?;
    if address == 0 {
        throw_standard(call, "St9bad_alloc")?;
    }
    Ok(address)
}

fn define_operators(library: &mut Library) {
    for size in SIZE_TYPES {
        // Each operator has one name for single objects and one for arrays.
        let new = |rest: &str| format!("_Znw{size}{rest} _Zna{size}{rest}");
        library.add(&new(""), |call| new_or_throw(call, 1));
        library.add(&new(ALIGNMENT), |call| new_or_throw(call, call.size(1)?));
        library.add(&new(NO_THROW), malloc);
        library
            .add(&new(&[ALIGNMENT, NO_THROW].concat()), |call| allocate(call, call.size(0)?, call.size(1)?));
        for rest in
            ["", size, NO_THROW, ALIGNMENT, &[size, ALIGNMENT].concat(), &[ALIGNMENT, NO_THROW].concat()]
        {
            library.add(&format!("_ZdlPv{rest} _ZdaPv{rest}"), free);
        }
    }
}

pub(super) fn define(library: &mut Library) {
    library.add("malloc", malloc);
    library.add("calloc", calloc);
    library.add("realloc", realloc);
    library.add("free", free);
    library.add("aligned_alloc memalign", |call| allocate(call, call.size(1)?, call.size(0)?));
    library.add("posix_memalign", posix_memalign);
    library.add("malloc_usable_size", |call| Ok(call.memory().allocated_size(call.address(0)?).unwrap_or(0)));
    define_operators(library);
}
