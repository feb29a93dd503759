//! `qsort` and `bsearch`, which call back into the program.

use super::{Call, Result};
use crate::{Library, Stop, Value};

fn compare(call: &mut Call, function: u32, left: u32, right: u32) -> Result<i64> {
    let result = call.machine.call(function, &[Value::pointer(left), Value::pointer(right)])?;
    result.and_then(|result| result.to_i64()).ok_or_else(|| Stop::unspecified("the result of a comparison"))
}

/// A stable merge sort, as glibc's is. Rust's own sorts cannot be stopped, and may panic at an inconsistent order.
fn sorted(call: &mut Call, function: u32, mut elements: Vec<u32>) -> Result<Vec<u32>> {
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
    let (base, count, size) = (call.word(0)?, call.word(1)?, call.word(2)?);
    let total = call.memory().read_masked(base, u64::from(count) * u64::from(size))?.0.len() as u32;
    let offsets = (0..total).step_by(size.max(1) as usize);
    let order = sorted(call, call.word(3)?, offsets.clone().map(|offset| base + offset).collect())?;
    let memory = call.memory_mut();
    let spare = memory.allocate(total.into(), 1)?;
    offsets.zip(order).try_for_each(|(offset, element)| memory.copy(spare + offset, element, size.into()))?;
    memory.copy(base, spare, total.into())?;
    memory.free(spare)
}

fn bsearch(call: &mut Call) -> Result<u32> {
    let (mut low, mut high) = (0, call.word(2)?);
    while low < high {
        let middle = low.midpoint(high);
        let element = call.word(1)?.wrapping_add(middle.wrapping_mul(call.word(3)?));
        match compare(call, call.word(4)?, call.word(0)?, element)? {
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
