//! What C++'s type information says that an object can be caught as, or cast to.
//!
//! The program's own is read from memory, as the Itanium C++ ABI lays it out. That of built-in types and of the
//! standard exceptions is only declared, so it is known by name.

use super::{Call, Result};
use crate::Stop;

const SINGLE_BASE: &[u8] = b"_ZTVN10__cxxabiv120__si_class_type_infoE";
const MANY_BASES: &[u8] = b"_ZTVN10__cxxabiv121__vmi_class_type_infoE";
const POINTER: &[u8] = b"_ZTVN10__cxxabiv119__pointer_type_infoE";
/// The flags of a listed base. Its offset is in the bits above them.
const IS_VIRTUAL: i64 = 1;
const IS_PUBLIC: i64 = 2;
const FLAG_BITS: u32 = 8;
/// Type information that leads to more bases than this has a cycle.
const MAX_BASES: usize = 1 << 16;

/// The standard exceptions, each with its base.
pub(super) const STANDARD: [(&str, &str); 13] = [
    ("St9bad_alloc", "St9exception"),
    ("St8bad_cast", "St9exception"),
    ("St10bad_typeid", "St9exception"),
    ("St11logic_error", "St9exception"),
    ("St13runtime_error", "St9exception"),
    ("St20bad_array_new_length", "St9bad_alloc"),
    ("St12domain_error", "St11logic_error"),
    ("St16invalid_argument", "St11logic_error"),
    ("St12length_error", "St11logic_error"),
    ("St12out_of_range", "St11logic_error"),
    ("St11range_error", "St13runtime_error"),
    ("St14overflow_error", "St13runtime_error"),
    ("St15underflow_error", "St13runtime_error"),
];

/// An object as one of its types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct View {
    pub(super) information: u64,
    /// What a handler for that type receives: the address of the base, or a thrown pointer's value.
    pub(super) address: u64,
}

fn name_at<'p>(call: &Call<'_, 'p>, address: u64) -> &'p [u8] {
    call.machine.entity_at(address).map_or(&[], |(entity, _)| call.machine.program().name(entity).as_bytes())
}

/// The name of the virtual table that tells the kind of some type information. What is only declared has none.
fn kind_of<'p>(call: &Call<'_, 'p>, information: u64) -> Result<&'p [u8]> {
    let entity = call.machine.entity_at(information);
    if entity.is_some_and(|(entity, _)| !call.machine.program().is_defined(entity)) {
        return Ok(&[]);
    }
    Ok(name_at(call, call.pointer_at(information)?))
}

fn mangled<'p>(call: &Call<'_, 'p>, information: u64) -> &'p [u8] {
    name_at(call, information).strip_prefix(b"_ZTI").unwrap_or_default()
}

/// The view as a type with this mangled name, if the program mentions that type.
fn named(call: &Call, name: &[u8], address: u64) -> Option<View> {
    let entity = call.machine.program().find([b"_ZTI", name].concat())?;
    Some(View { information: call.machine.address(entity), address })
}

/// A standard exception as itself and as each of its bases.
pub(super) fn standard_views(call: &Call, name: &[u8], address: u64) -> Vec<View> {
    let base =
        |name: &&[u8]| STANDARD.iter().find(|pair| pair.0.as_bytes() == *name).map(|pair| pair.1.as_bytes());
    std::iter::successors(Some(name), base).filter_map(|name| named(call, name, address)).collect()
}

/// The address of what one kind of type information has after the two pointers that all begin with.
fn own_fields(call: &Call, information: u64) -> u64 {
    information + 2 * call.pointer_bytes()
}

fn public_bases(call: &Call, view: View) -> Result<Vec<View>> {
    let View { information, address } = view;
    match kind_of(call, information)? {
        SINGLE_BASE => {
            Ok(vec![View { information: call.pointer_at(own_fields(call, information))?, address }])
        }
        MANY_BASES => listed_public_bases(call, view),
        _ => Ok(standard_views(call, mangled(call, information), address)),
    }
}

/// The list has 32 bits of flags, a count of 32 bits, and then a pointer and a `long` for each base.
fn listed_public_bases(call: &Call, derived: View) -> Result<Vec<View>> {
    let list = own_fields(call, derived.information);
    let count = call.memory().read_number(list + 4, 4)?;
    let mut bases = Vec::new();
    for index in 0..count {
        let entry = list + 8 + index * 2 * call.pointer_bytes();
        let offset_and_flags = call.long_at(entry + call.pointer_bytes())?;
        if offset_and_flags & IS_PUBLIC == 0 {
            continue;
        }
        let mut offset = offset_and_flags >> FLAG_BITS;
        if derived.address == 0 {
            offset = 0;
        } else if offset_and_flags & IS_VIRTUAL != 0 {
            // The entry says where in the virtual table the offset is.
            let table = call.pointer_at(derived.address)?;
            offset = call.long_at(table.wrapping_add_signed(offset))?;
        }
        let address = derived.address.wrapping_add_signed(offset);
        bases.push(View { information: call.pointer_at(entry)?, address });
    }
    Ok(bases)
}

/// An object as its own type, and as each public base that it has only once.
fn class_views(call: &Call, whole: View) -> Result<Vec<View>> {
    let (mut views, mut pending) = (Vec::new(), vec![whole]);
    while let Some(view) = pending.pop() {
        if views.len() == MAX_BASES {
            return Err(Stop::undefined("a class is its own base"));
        }
        if !views.contains(&view) {
            views.push(view);
            pending.extend(public_bases(call, view)?);
        }
    }
    let is_unique =
        |view: &View| views.iter().filter(|other| other.information == view.information).count() == 1;
    Ok(views.iter().copied().filter(is_unique).collect())
}

/// The ways to catch a thrown object.
pub(super) fn views(call: &Call, thrown: View) -> Result<Vec<View>> {
    let Some(pointee) = mangled(call, thrown.information).strip_prefix(b"P") else {
        return class_views(call, thrown);
    };
    let address = call.pointer_at(thrown.address)?;
    let (qualifiers, pointee): (&[&[u8]], _) = match pointee.strip_prefix(b"K") {
        Some(pointee) => (&[b"PK"], pointee),
        None => (&[b"P", b"PK"], pointee),
    };
    let mut targets = vec![(pointee, address), (b"v", address)];
    if kind_of(call, thrown.information)? == POINTER {
        // The information on the pointee comes after the flags, which take the room of a pointer.
        let information = call.pointer_at(own_fields(call, thrown.information) + call.pointer_bytes())?;
        let bases = class_views(call, View { information, address })?;
        targets.extend(bases.iter().map(|base| (mangled(call, base.information), base.address)));
    }
    let pointers = targets.iter().flat_map(|&(target, address)| {
        qualifiers.iter().filter_map(move |qualifier| named(call, &[qualifier, target].concat(), address))
    });
    Ok([View { address, ..thrown }].into_iter().chain(pointers).collect())
}

/// A virtual table has the distance to the whole object, and its type, just before the entry that objects point to.
pub(super) fn dynamic_cast(call: &mut Call) -> Result<u64> {
    let (object, wanted) = (call.address(0)?, call.address(2)?);
    let table = call.pointer_at(object)?;
    let offset_to_top = call.long_at(table.wrapping_sub(2 * call.pointer_bytes()))?;
    let information = call.pointer_at(table.wrapping_sub(call.pointer_bytes()))?;
    let views = class_views(call, View { information, address: object.wrapping_add_signed(offset_to_top) })?;
    Ok(views.iter().find(|view| view.information == wanted).map_or(0, |view| view.address))
}
