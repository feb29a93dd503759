//! `<string.h>`. A search or a comparison reads no further than its answer needs.

use firth_irgraph::Mode;

use super::{Call, Result};
use crate::{Library, Stop, Value};

fn memcpy(call: &mut Call) -> Result<u64> {
    let (destination, source, size) = (call.address(0)?, call.address(1)?, call.size(2)?);
    call.memory_mut().copy_apart(destination, source, size)?;
    Ok(destination)
}

fn memmove(call: &mut Call) -> Result<u64> {
    let (destination, source, size) = (call.address(0)?, call.address(1)?, call.size(2)?);
    call.memory_mut().copy(destination, source, size)?;
    Ok(destination)
}

fn fill(call: &mut Call) -> Result<u64> {
    let (destination, byte, size) = (call.address(0)?, call.argument(1)?.clone(), call.size(2)?);
    call.memory_mut().fill(destination, &byte, size).map(|()| destination)
}

fn compare_memory(call: &mut Call) -> Result<i32> {
    let bytes = |index| call.memory().read_masked(call.address(index)?, call.size(2)?);
    let ((left, left_masks), (right, right_masks)) = (bytes(0)?, bytes(1)?);
    let is_open = |index: usize| left_masks[index] | right_masks[index] != 0;
    match (0..left.len()).find(|&index| is_open(index) || left[index] != right[index]) {
        Some(index) if is_open(index) => Err(Stop::unspecified("the bytes that are compared")),
        Some(index) => Ok(i32::from(left[index]) - i32::from(right[index])),
        None => Ok(0),
    }
}

fn compare_strings(call: &Call, most: u64, fold: fn(&u8) -> u8) -> Result<i32> {
    for offset in 0..most {
        let byte = |index| call.byte_at(call.address(index)? + offset).map(|byte| i32::from(fold(&byte)));
        let (left, right) = (byte(0)?, byte(1)?);
        if left != right || left == 0 {
            return Ok(left - right);
        }
    }
    Ok(0)
}

/// How many bytes of the first argument come before one that is wanted, if one of the first `most` is.
fn scan(call: &Call, most: u64, is_wanted: impl Fn(u8) -> bool) -> Result<Option<u64>> {
    let start = call.address(0)?;
    for offset in 0..most {
        if is_wanted(call.byte_at(start + offset)?) {
            return Ok(Some(offset));
        }
    }
    Ok(None)
}

/// The length of the first string's prefix that is inside, or else outside, a set.
fn span(call: &Call, set: &[u8], inside: bool) -> Result<u64> {
    Ok(scan(call, u64::MAX, |byte| byte == 0 || set.contains(&byte) != inside)?.unwrap_or(0))
}

/// The address at an offset from the first argument, or null.
fn found(call: &Call, offset: Option<usize>) -> Result<u64> {
    offset.map_or(Ok(0), |offset| Ok(call.address(0)? + offset as u64))
}

/// The address of the first byte of the first string that is in a set, which may hold its final zero.
fn find_any(call: &Call, set: &[u8]) -> Result<u64> {
    let address = call.address(0)? + span(call, set, false)?;
    Ok(if set.contains(&call.byte_at(address)?) { address } else { 0 })
}

/// Searches ever longer beginnings of the text, so that finding each match in turn takes linear time in all.
fn strstr(call: &mut Call) -> Result<u64> {
    let wanted = call.string(1)?;
    let mut most = wanted.len() + 1;
    loop {
        let text = call.memory().read_string(call.address(0)?, most as u64)?;
        let position = memchr::memmem::find(text, wanted);
        if position.is_some() || text.len() < most {
            return found(call, position);
        }
        most *= 2;
    }
}

fn prefix(call: &Call, index: usize, most: u64) -> Result<Vec<u8>> {
    call.memory().read_string(call.address(index)?, most).map(<[u8]>::to_vec)
}

fn append(call: &mut Call, most: u64) -> Result<u64> {
    let end = call.address(0)? + call.string(0)?.len() as u64;
    call.set_string(end, &prefix(call, 1, most)?).and_then(|_| call.address(0))
}

fn strncpy(call: &mut Call) -> Result<u64> {
    stpncpy(call)?;
    call.address(0)
}

fn stpncpy(call: &mut Call) -> Result<u64> {
    let (destination, size) = (call.address(0)?, call.size(2)?);
    let text = prefix(call, 1, size)?;
    call.memory_mut().fill(destination, &Value::int(Mode::I8, 0), size)?;
    call.memory_mut().write(destination, &text).map(|()| destination + text.len() as u64)
}

/// Where `strtok` goes on.
#[derive(Default)]
struct NextToken(u64);

fn strtok(call: &mut Call) -> Result<u64> {
    let (given, separators) = (call.address(0)?, call.string(1)?.to_vec());
    let mut start = if given == 0 { call.machine.state::<NextToken>().0 } else { given };
    while separators.contains(&call.byte_at(start)?) {
        start += 1;
    }
    let mut end = start;
    while call.byte_at(end).map(|byte| byte != 0 && !separators.contains(&byte))? {
        end += 1;
    }
    let is_last = call.byte_at(end)? == 0;
    call.machine.state::<NextToken>().0 = if is_last { end } else { call.set_string(end, b"")? + 1 };
    Ok(if start == end { 0 } else { start })
}

pub(super) fn define(library: &mut Library) {
    library.add("memcpy", memcpy);
    library.add("mempcpy", |call| Ok(memcpy(call)? + call.size(2)?));
    library.add("memmove", memmove);
    library.add("memset", fill);
    library.add("memcmp bcmp", compare_memory);
    library.add("memchr", |call| {
        let wanted = call.byte(1)?;
        found(call, scan(call, call.size(2)?, |byte| byte == wanted)?.map(|offset| offset as usize))
    });
    library.add("strlen", |call| Ok(call.string(0)?.len() as u64));
    library.add("strnlen", |call| Ok(prefix(call, 0, call.size(1)?)?.len() as u64));
    library.add("strcmp strcoll", |call| compare_strings(call, u64::MAX, u8::clone));
    library.add("strncmp", |call| compare_strings(call, call.size(2)?, u8::clone));
    library.add("strcasecmp", |call| compare_strings(call, u64::MAX, u8::to_ascii_lowercase));
    library.add("strncasecmp", |call| compare_strings(call, call.size(2)?, u8::to_ascii_lowercase));
    library.add("strcpy", |call| call.set_string(call.address(0)?, &prefix(call, 1, u64::MAX)?));
    library.add("stpcpy", |call| {
        let text = prefix(call, 1, u64::MAX)?;
        Ok(call.set_string(call.address(0)?, &text)? + text.len() as u64)
    });
    library.add("strncpy", strncpy);
    library.add("stpncpy", stpncpy);
    library.add("strcat", |call| append(call, u64::MAX));
    library.add("strncat", |call| append(call, call.size(2)?));
    library.add("strdup", |call| call.new_string(&prefix(call, 0, u64::MAX)?));
    library.add("strndup", |call| call.new_string(&prefix(call, 0, call.size(1)?)?));
    library.add("strchr", |call| find_any(call, &[call.byte(1)?]));
    library.add("strrchr", |call| match (call.string(0)?, call.byte(1)?) {
        (text, 0) => found(call, Some(text.len())),
        (text, wanted) => found(call, memchr::memrchr(wanted, text)),
    });
    library.add("strstr", strstr);
    library.add("strspn", |call| span(call, call.string(1)?, true));
    library.add("strcspn", |call| span(call, call.string(1)?, false));
    library.add("strpbrk", |call| find_any(call, call.string(1)?));
    library.add("strtok", strtok);
}
