//! The language-specific data area (LSDA): the table that tells GCC's personality routines, for C and C++, where
//! each call lands when it throws.
//!
//! ```text
//! header       encodings, and the distance to the end of the type table
//! call sites   start, length, landing pad and first action, in the order of the code
//! actions      for each list of clauses, a chain of records: a selector, and the distance to the next record
//! type table   what is caught, last first: selector N is the Nth word before the end
//! filters      the lists of exception specifications: selector -N is the list at position N - 1
//! ```
//!
//! Offsets into the code have a fixed size, so that all the table's own sizes are known even where inline assembly
//! leaves those offsets to the assembler. That size is 16 bits wherever the function is short enough.

use std::sync::Arc;

use firth_irgraph::{Clause, Entity};
use gimli::{
    DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_udata2, DW_EH_PE_udata4,
};
use rustc_hash::FxHashMap;

use super::Label;

/// A function's calls that have an exception edge.
#[derive(Clone, Debug, Default)]
pub(crate) struct Handlers {
    pub(crate) sites: Vec<Site>,
    /// Every type that is caught or asked about, `None` for any. A type's selector is its position plus one.
    pub(crate) types: Vec<Option<Entity>>,
}

/// One call with an exception edge.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    /// The labels straight before and after the call.
    pub(crate) span: [Label; 2],
    pub(crate) pad: Label,
    pub(crate) clauses: Arc<Vec<Clause>>,
}

/// What matters to the table in a function's code.
#[derive(Clone, Copy)]
pub(crate) enum Landmark {
    Label(Label),
    /// A call that may throw, or inline assembly, which may hold one.
    Call,
}

/// The two ways in which personality routines read the table.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// A filter lists references to type information, and a selector counts in those. Otherwise it lists selectors
    /// of the type table in LEB128, and a selector counts in bytes, as the Itanium C++ ABI has it.
    pub(crate) filters_hold_references: bool,
    /// References take the size of an address, which is 32 bits. Otherwise the header says that they have 32 bits.
    pub(crate) references_are_addresses: bool,
}

/// A function's table, with the routine that interprets it.
#[derive(Debug)]
pub(crate) struct Lsda {
    pub(crate) personality: Entity,
    pub(super) fields: Vec<Field>,
}

impl Lsda {
    /// The entities that it refers to.
    pub(super) fn references(&self) -> impl Iterator<Item = Entity> {
        let types = self.fields.iter().filter_map(|field| match *field {
            Field::Type(ty) => ty,
            _ => None,
        });
        types.chain([self.personality])
    }
}

/// A place in the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Point {
    Start,
    At(Label),
    End,
}

/// One field of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Byte(u8),
    /// The distance from the first place to the second, in 32 bits.
    Distance(Point, Point),
    /// The same in 16 bits.
    ShortDistance(Point, Point),
    /// 32 bits that refer to type information, or are zero.
    Type(Option<Entity>),
}

/// Two encodings and a padded length.
const HEADER_BYTES: usize = 6;
/// The size of a reference to a type, and the alignment of the table.
const WORD_BYTES: usize = 4;
/// The bit of a byte of LEB128 which says that another follows.
const CONTINUES: u8 = 0x80;

/// A number that is not negative, as four bytes of LEB128. A fixed size keeps the tables after it aligned.
fn padded_leb128(value: usize) -> [Field; 4] {
    let digit = |index: usize| (value >> (7 * index)) as u8 & !CONTINUES;
    [digit(0) | CONTINUES, digit(1) | CONTINUES, digit(2) | CONTINUES, digit(3)].map(Field::Byte)
}

/// Appends signed LEB128, which for a number that is not negative also reads as unsigned.
fn push_leb128(fields: &mut Vec<Field>, value: i64) {
    fields.extend(gimli::leb128::write::Leb128::signed(value).bytes().iter().copied().map(Field::Byte));
}

fn size(fields: &[Field]) -> usize {
    let size_of = |field: &Field| match field {
        Field::Byte(_) => 1,
        Field::ShortDistance(..) => 2,
        Field::Distance(..) | Field::Type(_) => WORD_BYTES,
    };
    fields.iter().map(size_of).sum()
}

/// Pads the fields, which have so many bytes before them, to a whole number of words.
fn pad(fields: &mut Vec<Field>, bytes_before: usize) {
    let unpadded = bytes_before + size(fields);
    fields.extend(std::iter::repeat_n(Field::Byte(0), unpadded.next_multiple_of(WORD_BYTES) - unpadded));
}

impl Handlers {
    /// What `Output::Selector` is when this type is caught.
    pub(crate) fn selector(&mut self, ty: Option<Entity>) -> u32 {
        let position = self.types.iter().position(|&known| known == ty).unwrap_or_else(|| {
            self.types.push(ty);
            self.types.len() - 1
        });
        position as u32 + 1
    }

    /// The table for a function whose code has these landmarks, in their final order, and at most so many bytes.
    pub(crate) fn into_lsda(
        mut self,
        personality: Entity,
        dialect: Dialect,
        landmarks: impl Iterator<Item = Landmark>,
        code_bytes: u64,
    ) -> Lsda {
        let mut actions = Actions::new(dialect);
        let mut sites = self.call_sites(landmarks, &mut actions);
        let mut encoding = DW_EH_PE_udata4;
        if code_bytes <= u16::MAX.into() {
            encoding = DW_EH_PE_udata2;
            for field in &mut sites {
                if let Field::Distance(from, to) = *field {
                    *field = Field::ShortDistance(from, to);
                }
            }
        }

        let mut body = vec![Field::Byte(encoding.0)];
        push_leb128(&mut body, size(&sites) as i64);
        body.extend(sites);
        if actions.records.is_empty() {
            // There are only cleanups, so the header needs no type table.
            let mut fields = vec![Field::Byte(DW_EH_PE_omit.0); 2];
            fields.extend(body);
            pad(&mut fields, 0);
            return Lsda { personality, fields };
        }
        body.extend(actions.records);
        pad(&mut body, HEADER_BYTES);
        body.extend(self.types.iter().rev().map(|&ty| Field::Type(ty)));

        let mut type_encoding = DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0;
        if !dialect.references_are_addresses {
            type_encoding |= DW_EH_PE_sdata4.0;
        }
        // Landing pads count from the function's start, so no other base is given.
        let mut fields = vec![Field::Byte(DW_EH_PE_omit.0), Field::Byte(type_encoding)];
        fields.extend(padded_leb128(size(&body)));
        fields.extend(body);
        fields.extend(actions.filters);
        Lsda { personality, fields }
    }

    /// An exception from a call that no entry covers ends the program, so the other calls get entries too. Calls in
    /// a row that are handled alike share one.
    fn call_sites(&mut self, landmarks: impl Iterator<Item = Landmark>, actions: &mut Actions) -> Vec<Field> {
        let sites: FxHashMap<Label, Site> =
            std::mem::take(&mut self.sites).into_iter().map(|site| (site.span[0], site)).collect();
        let mut entries: Vec<Entry> = Vec::new();
        // The entries so far reach up to `covered`, and there may be calls without a landing pad since.
        let mut covered = Point::Start;
        let mut has_other_calls = false;
        for landmark in landmarks {
            match landmark {
                Landmark::Label(label) if let Some(site) = sites.get(&label) => {
                    let (from, pad) = (Point::At(label), Some(site.pad));
                    if has_other_calls {
                        entries.push(Entry { from: covered, to: from, pad: None, action: 0 });
                    }
                    covered = Point::At(site.span[1]);
                    let action = actions.first(&site.clauses, self);
                    match entries.last_mut() {
                        Some(last) if (last.pad, last.action) == (pad, action) => last.to = covered,
                        _ => entries.push(Entry { from, to: covered, pad, action }),
                    }
                }
                Landmark::Label(label) if covered == Point::At(label) => has_other_calls = false,
                Landmark::Label(_) => {}
                Landmark::Call => has_other_calls = true,
            }
        }
        if has_other_calls {
            entries.push(Entry { from: covered, to: Point::End, pad: None, action: 0 });
        }
        let mut fields = Vec::new();
        for entry in entries {
            push_call_site(&mut fields, entry);
        }
        fields
    }
}

/// A stretch of code whose calls are all handled alike.
struct Entry {
    from: Point,
    to: Point,
    pad: Option<Label>,
    action: i64,
}

fn push_call_site(fields: &mut Vec<Field>, Entry { from, to, pad, action }: Entry) {
    fields.push(Field::Distance(Point::Start, from));
    fields.push(Field::Distance(from, to));
    // An offset of zero says that there is no landing pad.
    fields.push(Field::Distance(Point::Start, pad.map_or(Point::Start, Point::At)));
    push_leb128(fields, action);
}

/// The action table and the filters, as they are built.
struct Actions {
    dialect: Dialect,
    records: Vec<Field>,
    /// Lists of types, each ended by a zero.
    filters: Vec<Field>,
    known: FxHashMap<Arc<Vec<Clause>>, i64>,
}

impl Actions {
    fn new(dialect: Dialect) -> Self {
        Self { dialect, records: Vec::new(), filters: Vec::new(), known: FxHashMap::default() }
    }

    /// One more than the offset of the first record for these clauses, or zero if they only clean up.
    fn first(&mut self, clauses: &Arc<Vec<Clause>>, handlers: &mut Handlers) -> i64 {
        if clauses.iter().all(|clause| *clause == Clause::Cleanup) {
            return 0;
        }
        if let Some(&known) = self.known.get(clauses) {
            return known;
        }
        let first = self.records.len() as i64 + 1;
        for (position, clause) in clauses.iter().enumerate() {
            let selector = match clause {
                Clause::Catch(ty) => handlers.selector(*ty).into(),
                Clause::Filter(types) => self.add_filter(types, handlers),
                _ => 0,
            };
            push_leb128(&mut self.records, selector);
            // The distance from this byte to the next record, or zero after the last.
            self.records.push(Field::Byte(u8::from(position + 1 < clauses.len())));
        }
        self.known.insert(clauses.clone(), first);
        first
    }

    /// Adds a list of types, and returns its selector.
    fn add_filter(&mut self, types: &[Entity], handlers: &mut Handlers) -> i64 {
        let selector = -1 - self.filters.len() as i64;
        if self.dialect.filters_hold_references {
            self.filters.extend(types.iter().map(|&ty| Field::Type(Some(ty))));
            self.filters.push(Field::Type(None));
        } else {
            for &ty in types {
                push_leb128(&mut self.filters, handlers.selector(Some(ty)).into());
            }
            self.filters.push(Field::Byte(0));
        }
        selector
    }
}
