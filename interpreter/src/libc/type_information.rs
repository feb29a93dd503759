//! What C++'s type information says that an object can be caught as, or cast to.
//!
//! The program's own is read from memory, as the Itanium C++ ABI lays it out. That of built-in types and of the
//! standard exceptions is only declared, so it is known by name.

use super::{Call, Result};
use crate::Stop;

const SINGLE_BASE: &[u8] = b"_ZTVN10__cxxabiv120__si_class_type_infoE";
const MANY_BASES: &[u8] = b"_ZTVN10__cxxabiv121__vmi_class_type_infoE";
const POINTER: &[u8] = b"_ZTVN10__cxxabiv119__pointer_type_infoE";
const IS_VIRTUAL: i32 = 1;
const IS_PUBLIC: i32 = 2;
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
    pub(super) information: u32,
    /// What a handler for that type receives: the address of the base, or a thrown pointer's value.
    pub(super) address: u32,
}

fn name_at<'p>(call: &Call<'_, 'p>, address: u32) -> &'p [u8] {
    call.machine.entity_at(address).map_or(&[], |(entity, _)| call.machine.program().name(entity).as_bytes())
}

fn mangled<'p>(call: &Call<'_, 'p>, information: u32) -> &'p [u8] {
    name_at(call, information).strip_prefix(b"_ZTI").unwrap_or_default()
}

/// The view as a type with this mangled name, if the program mentions that type.
fn named(call: &Call, name: &[u8], address: u32) -> Option<View> {
    let entity = call.machine.program().find([b"_ZTI", name].concat())?;
    Some(View { information: call.machine.address(entity), address })
}

/// A standard exception as itself and as each of its bases.
pub(super) fn standard_views(call: &Call, name: &[u8], address: u32) -> Vec<View> {
    let base =
        |name: &&[u8]| STANDARD.iter().find(|pair| pair.0.as_bytes() == *name).map(|pair| pair.1.as_bytes());
    std::iter::successors(Some(name), base).filter_map(|name| named(call, name, address)).collect()
}

fn public_bases(call: &Call, View { information, address }: View) -> Result<Vec<View>> {
    let field = |index: u32| call.word_at(information + 4 * index);
    let listed_base = |index: u32| {
        let flags = field(5 + 2 * index)? as i32;
        let offset = match flags >> 8 {
            _ if address == 0 => 0,
            slot if flags & IS_VIRTUAL != 0 => {
                call.word_at(call.word_at(address)?.wrapping_add_signed(slot))?
            }
            offset => offset as u32,
        };
        let view = View { information: field(4 + 2 * index)?, address: address.wrapping_add(offset) };
        Ok((flags & IS_PUBLIC != 0).then_some(view))
    };
    match name_at(call, field(0)?) {
        SINGLE_BASE => Ok(vec![View { information: field(2)?, address }]),
        MANY_BASES => (0..field(3)?).map(listed_base).filter_map(Result::transpose).collect(),
        _ => Ok(standard_views(call, mangled(call, information), address)),
    }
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
    let address = call.word_at(thrown.address)?;
    let (qualifiers, pointee): (&[&[u8]], _) = match pointee.strip_prefix(b"K") {
        Some(pointee) => (&[b"PK"], pointee),
        None => (&[b"P", b"PK"], pointee),
    };
    let mut targets = vec![(pointee, address), (b"v", address)];
    if name_at(call, call.word_at(thrown.information)?) == POINTER {
        let bases = class_views(call, View { information: call.word_at(thrown.information + 12)?, address })?;
        targets.extend(bases.iter().map(|base| (mangled(call, base.information), base.address)));
    }
    let pointers = targets.iter().flat_map(|&(target, address)| {
        qualifiers.iter().filter_map(move |qualifier| named(call, &[qualifier, target].concat(), address))
    });
    Ok([View { address, ..thrown }].into_iter().chain(pointers).collect())
}

/// A virtual table has the distance to the whole object, and its type, just before the entry that objects point to.
pub(super) fn dynamic_cast(call: &mut Call) -> Result<u32> {
    let (object, wanted) = (call.word(0)?, call.word(2)?);
    let table = call.word_at(object)?;
    let address = object.wrapping_add(call.word_at(table.wrapping_sub(8))?);
    let views = class_views(call, View { information: call.word_at(table.wrapping_sub(4))?, address })?;
    Ok(views.iter().find(|view| view.information == wanted).map_or(0, |view| view.address))
}
