//! `qsort` and `bsearch`, which call back into the program.

use super::{Call, Result};
use crate::{Library, Stop, Value};

fn compare(call: &mut Call, function: u64, left: u64, right: u64) -> Result<i64> {
    let result = call.machine.call(function, &[Value::pointer(left), Value::pointer(right)])?;
    result.and_then(|result| result.to_i64()).ok_or_else(|| Stop::unspecified("the result of a comparison"))
}

/// A stable merge sort, as glibc's is. Rust's own sorts cannot be stopped, and may panic at an inconsistent order.
fn sorted(call: &mut Call, function: u64, mut elements: Vec<u64>) -> Result<Vec<u64>> {
    let mut run = 1;
    while run < elements.len() {
        let mut merged = Vec::with_capacity(elements.len());
        for pair in elements.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let (Some(&first), Some(&second)) = (left.first(), right.first()) {
                let side = if compare(call, function, first, second)? <= 0 { &mut left } else { &mut right };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        (elements, run) = (merged, 2 * run);
    }
    Ok(elements)
}

fn qsort(call: &mut Call) -> Result<()> {
    let (base, count, size) = (call.address(0)?, call.size(1)?, call.size(2)?);
    let total = count.saturating_mul(size);
    // This refuses an array that is not there, before its elements are listed.
    call.memory().read_masked(base, total)?;
    let elements = (base..base + total).step_by(size.max(1) as usize).collect();
    let order = sorted(call, call.address(3)?, elements)?;
    let memory = call.memory_mut();
    let spare = memory.allocate(total, 1)?;
    for (position, element) in (0..).zip(order) {
        memory.copy(spare + position * size, element, size)?;
    }
    memory.copy(base, spare, total)?;
    memory.free(spare)
}

fn bsearch(call: &mut Call) -> Result<u64> {
    let (mut low, mut high) = (0, call.size(2)?);
    while low < high {
        let middle = low.midpoint(high);
        let element = call.wrap(call.address(1)?.wrapping_add(middle.wrapping_mul(call.size(3)?)));
        match compare(call, call.address(4)?, call.address(0)?, element)? {
            0 => return Ok(element),
            ..0 => high = middle,
            _ => low = middle + 1,
        }
    }
    Ok(0)
}

pub(super) fn define(library: &mut Library) {
    library.add("qsort", qsort);
    library.add("bsearch", bsearch);
}
