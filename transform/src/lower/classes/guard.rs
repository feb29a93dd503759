//! Stopping a process in which two executables or shared objects have [claimed](super::claims) one hierarchy.
//!
//! A linker reports a symbol that is defined twice, but the loader takes the first, and a library cannot even see the
//! symbols of an executable that exports none. So each claim is repeated in an ELF note, which the loader shows to
//! anyone. A constructor then looks for the same note elsewhere, much as this C does:
//!
//! ```text
//! static int has_rival(struct dl_phdr_info *file, size_t size, void *note) {
//!     for (each PT_NOTE segment of the file that does not hold the note itself)
//!         if (memmem(segment, its size, note, the note's size)) return 1;
//!     return 0;
//! }
//!
//! if (dl_iterate_phdr(has_rival, note)) { dprintf(2, MESSAGE, the name in the note); __builtin_trap(); }
//! ```
//!
//! The three routines are declared weak. A program without them has no loader, and so needs no check.

use firth_irgraph::{
    Align, Builder, Entity, Hook, Linkage, Mode, Node, Op, Program, Relation, Scalar, Sign, Signature,
};

use super::claims::SYMBOL_PREFIX;
use crate::lower::runtime::{Callee, add_helper, add_read_only, find_shared};
use crate::lower::word::Word;

const SECTION: &str = ".note.firth.classes";
/// A note is the sizes of its owner's name and of its description, its type, and then those two, all in units of this.
const NOTE_UNIT: usize = 4;
const OWNER: &[u8] = b"Firth\0";
const NOTE_TYPE: u32 = 1;
/// Where the description begins. It is the name of the hierarchy's root, as a C string.
const DESCRIPTION_OFFSET: usize = 3 * NOTE_UNIT + OWNER.len().next_multiple_of(NOTE_UNIT);

const PT_NOTE: i64 = 4;
const STANDARD_ERROR: i64 = 2;
/// The check comes before any constructor that might use the classes.
const PRIORITY: u16 = 0;
const MESSAGE: &str =
    "error: two files of this process were compiled apart, but both depend on the classes of `%s`\n";

/// Adds a constructor that stops the process if another of its executables and shared objects depends on one of the
/// program's class hierarchies too. A code generator calls this after the [`program_lowerings`](crate::program_lowerings).
/// It leaves a program that depends on no hierarchy as it is.
///
/// ```
/// let mut program = firth_irgraph::Program::default();
/// firth_transform::guard_hierarchies(&mut program);
/// assert!(program.constructors.is_empty());
/// ```
pub fn guard_hierarchies(program: &mut Program) {
    let roots = claimed_roots(program);
    if roots.is_empty() {
        return;
    }
    let notes: Vec<Entity> = roots.iter().map(|root| add_note(program, root)).collect();
    let routines = Routines::declare(program);
    let has_rival = define_has_rival(program, &routines);
    let constructor = define_constructor(program, &routines, has_rival, &notes);
    program.constructors.insert(0, Hook::new(constructor, PRIORITY));
}

fn claimed_roots(program: &Program) -> Vec<Vec<u8>> {
    let root_of = |entity| program.name(entity).as_bytes().strip_prefix(SYMBOL_PREFIX.as_bytes());
    let is_claim = |entity| program.is_defined(entity) && !program.entity(entity).linkage.is_local();
    let roots = program.entities().filter_map(|entity| root_of(entity).filter(|_| is_claim(entity)));
    roots.map(<[u8]>::to_vec).collect()
}

fn add_note(program: &mut Program, root: &[u8]) -> Entity {
    let description_size = root.len() + 1;
    let header = [OWNER.len() as u32, description_size as u32, NOTE_TYPE];
    let mut bytes = header.map(u32::to_le_bytes).concat();
    bytes.extend(OWNER);
    bytes.resize(DESCRIPTION_OFFSET, 0);
    bytes.extend(root);
    bytes.resize(DESCRIPTION_OFFSET + description_size.next_multiple_of(NOTE_UNIT), 0);

    let note = add_read_only(program, "firth.note", program.const_string(&bytes));
    let data = program.entity_mut(note);
    data.section = Some(SECTION.into());
    data.align = Align::new(NOTE_UNIT as u64);
    note
}

/// What the check needs of the C library.
struct Routines {
    dl_iterate_phdr: Callee,
    memmem: Callee,
    dprintf: Callee,
}

impl Routines {
    fn declare(program: &mut Program) -> Self {
        let types = program.types();
        let (int, pointer) = (types.int(32), types.pointer());
        let size_t = types.of_mode(Word::of(program.target().description()).mode());
        let iterates = Signature::new([pointer, pointer], Some(int));
        let searches = Signature::new([pointer, size_t, pointer, size_t], Some(pointer));
        let mut prints = Signature::new([int, pointer, pointer], Some(int));
        prints.variadic_from = Some(2);
        Self {
            dl_iterate_phdr: weak_routine(program, "dl_iterate_phdr", iterates),
            memmem: weak_routine(program, "memmem", searches),
            dprintf: weak_routine(program, "dprintf", prints),
        }
    }
}

/// A routine that the program itself declares keeps its linkage.
fn weak_routine(program: &mut Program, name: &str, signature: Signature) -> Callee {
    if find_shared(program, name).is_none() {
        let mut declared = signature.clone();
        declared.parameters.truncate(signature.variadic_from.map_or(usize::MAX, |named| named as usize));
        let routine = program.add_function(name, declared);
        program.entity_mut(routine).linkage = Linkage::Weak;
    }
    Callee::of_library(program, name, signature)
}

fn displaced(b: &mut Builder, base: Node, bytes: u64) -> Node {
    let word = Word::of(b.declarations().target().description());
    let distance = b.int(word.mode(), bytes as i64);
    b.offset(base, distance)
}

fn load_field(b: &mut Builder, mode: Mode, base: Node, offset: u64) -> Node {
    let address = displaced(b, base, offset);
    b.load_value(mode, address)
}

/// Goes to `target` if the operands stand in the relation, and otherwise on in a new block.
fn leave_if(b: &mut Builder, relation: Relation, [left, right]: [Node; 2], target: Node) {
    let condition = b.compare(relation, left, right);
    let onward = b.new_block();
    b.branch(condition, target, onward);
    b.switch_to(onward);
}

/// The callback for `dl_iterate_phdr`.
fn define_has_rival(program: &mut Program, routines: &Routines) -> Entity {
    let word = Word::of(program.target().description());
    let types = program.types();
    let parameters = [types.pointer(), types.of_mode(word.mode()), types.pointer()];
    let signature = Signature::new(parameters, Some(types.int(32)));
    let function = add_helper(program, "firth.has_rival", signature);

    // These are the offsets in `struct dl_phdr_info` and in a program header, for either width of ELF.
    let [dlpi_addr, dlpi_phdr, dlpi_phnum] = [0, 2, 3].map(|words| words * word.bytes());
    let [p_type, p_vaddr, p_memsz] = [0, 2, 5].map(|words| words * word.bytes());
    let header_size = 6 * word.bytes() + 8;

    let mut builder = Builder::new(program, function);
    let b = &mut builder;
    let (file, note) = (b.parameter(0), b.parameter(2));
    let [next_header, found, absent] = [(); 3].map(|()| b.new_block());
    let description_size = load_field(b, Mode::I32, note, NOTE_UNIT as u64);
    let description_size = b.resize(description_size, word.mode(), Sign::Unsigned);
    let description_offset = b.int(word.mode(), DESCRIPTION_OFFSET as i64);
    let note_size = b.add(description_offset, description_size);

    let load_bias = load_field(b, word.mode(), file, dlpi_addr);
    let first = load_field(b, Mode::Ptr, file, dlpi_phdr);
    let count = load_field(b, Mode::I16, file, dlpi_phnum);
    let count = b.resize(count, word.mode(), Sign::Unsigned);
    let stride = b.int(word.mode(), header_size as i64);
    let table_size = b.mul(count, stride);
    let end = b.offset(first, table_size);
    let cursor = b.variable(Mode::Ptr);
    b.set_value(cursor, first);
    b.jump(next_header);

    b.switch_to(next_header);
    let header = b.get_value(cursor);
    leave_if(b, Relation::EQ, [header, end], absent);
    let following = b.offset(header, stride);
    b.set_value(cursor, following);
    let kind = load_field(b, Mode::I32, header, p_type);
    let notes = b.int(Mode::I32, PT_NOTE);
    leave_if(b, Relation::NE, [kind, notes], next_header);

    let unbiased = load_field(b, word.mode(), header, p_vaddr);
    let start = b.add(load_bias, unbiased);
    let size = load_field(b, word.mode(), header, p_memsz);
    let own_address = b.floating(Op::PtrToInt, word.mode(), &[note]);
    let own_offset = b.sub(own_address, start);
    leave_if(b, Relation::ULT, [own_offset, size], next_header);

    let segment = b.floating(Op::IntToPtr, Mode::Ptr, &[start]);
    let rival = routines.memmem.call(b, &[segment, size, note, note_size]);
    let null = b.constant(Scalar::zero(Mode::Ptr));
    leave_if(b, Relation::EQ, [rival, null], next_header);
    b.jump(found);

    for (block, result) in [(found, 1), (absent, 0)] {
        b.switch_to(block);
        let result = b.int(Mode::I32, result);
        b.ret(Some(result));
    }
    program.set_graph(builder.finish());
    function
}

fn define_constructor(
    program: &mut Program,
    routines: &Routines,
    has_rival: Entity,
    notes: &[Entity],
) -> Entity {
    let message = program.add_c_string("firth.rival_message", MESSAGE);
    let function = add_helper(program, "firth.check_classes", Signature::default());

    let mut builder = Builder::new(program, function);
    let b = &mut builder;
    let [conflict, done] = [(); 2].map(|()| b.new_block());
    let null = b.constant(Scalar::zero(Mode::Ptr));
    for routine in [&routines.dl_iterate_phdr, &routines.memmem, &routines.dprintf] {
        let address = b.address(routine.function);
        leave_if(b, Relation::EQ, [address, null], done);
    }
    let current = b.variable(Mode::Ptr);
    let (callback, zero) = (b.address(has_rival), b.int(Mode::I32, 0));
    for &note in notes {
        let note = b.address(note);
        b.set_value(current, note);
        let answer = routines.dl_iterate_phdr.call(b, &[callback, note]);
        leave_if(b, Relation::NE, [answer, zero], conflict);
    }
    b.jump(done);

    b.switch_to(conflict);
    let note = b.get_value(current);
    let root = displaced(b, note, DESCRIPTION_OFFSET as u64);
    let arguments = [b.int(Mode::I32, STANDARD_ERROR), b.address(message), root];
    routines.dprintf.call(b, &arguments);
    b.effect(Op::Trap, &[]);
    b.unreachable();

    b.switch_to(done);
    b.ret(None);
    program.set_graph(builder.finish());
    function
}
