//! `malloc` and its family, and C++'s `new` and `delete`.

use firth_irgraph::Mode;

use super::call::{EINVAL, ENOMEM};
use super::{Call, Result};
use crate::{Library, Value};

pub(super) const ALIGN: u64 = 8;

/// Gives null only for what no heap could hold, so that the outcome does not depend on the limit on memory.
fn allocate(call: &mut Call, size: u64, align: u64) -> Result<u32> {
    if size > call.machine.program().data_layout().max_object_size() {
        return call.set_errno(ENOMEM).map(|()| 0);
    }
    call.memory_mut().allocate(size, align.next_power_of_two().max(ALIGN))
}

fn calloc(call: &mut Call) -> Result<u32> {
    let size = call.size(0)? * call.size(1)?;
    let address = allocate(call, size, ALIGN)?;
    if address != 0 {
        call.memory_mut().fill(address, &Value::int(Mode::I8, 0), size)?;
    }
    Ok(address)
}

/// Always moves the object, which exposes a pointer that is kept to the old one.
fn realloc(call: &mut Call) -> Result<u32> {
    let (old, size) = (call.word(0)?, call.size(1)?);
    if old != 0 && size == 0 {
        return call.memory_mut().free(old).map(|()| 0);
    }
    let kept = size.min(call.memory().allocated_size(old).unwrap_or(0).into());
    let new = allocate(call, size, ALIGN)?;
    if new != 0 {
        call.memory_mut().copy(new, old, kept)?;
        call.memory_mut().free(old)?;
    }
    Ok(new)
}

fn posix_memalign(call: &mut Call) -> Result<u32> {
    let align = call.size(1)?;
    if align < 4 || !align.is_power_of_two() {
        return Ok(EINVAL);
    }
    match allocate(call, call.size(2)?, align)? {
        0 => Ok(ENOMEM),
        address => call.set_word(call.word(0)?, address).map(|()| 0),
    }
}

pub(super) fn define(library: &mut Library) {
    library
        .add("malloc _ZnwjRKSt9nothrow_t _ZnajRKSt9nothrow_t", |call| allocate(call, call.size(0)?, ALIGN));
    library.add("calloc", calloc);
    library.add("realloc", realloc);
    library.add("aligned_alloc memalign", |call| allocate(call, call.size(1)?, call.size(0)?));
    library.add("posix_memalign", posix_memalign);
    library.add("malloc_usable_size", |call| Ok(call.memory().allocated_size(call.word(0)?).unwrap_or(0)));
    library.add("_Znwj _Znaj", |call| match allocate(call, call.size(0)?, ALIGN)? {
        0 => super::exceptions::throw_standard(call, "St9bad_alloc").map(|()| 0),
        address => Ok(address),
    });
    library.add("free _ZdlPv _ZdaPv _ZdlPvj _ZdaPvj", |call| {
        call.word(0).and_then(|address| call.memory_mut().free(address))
    });
}
