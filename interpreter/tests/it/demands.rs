//! What attributes, tags and the target ask of a run.

use firth_interpreter::{Event, Halt, Interpreter, Library, Options, Stop, Value};
use firth_irgraph::{
    Access, AliasTagData, AliasTypeData, Align, Builder, BulkAccess, CallRules, EntityKind, Hook, Mode, Op,
    Opcode, Program, Signature, Target,
};

use super::{call, int, program};

fn run(program: &Program, x: i64) -> Result<Value, Halt> {
    call(&mut Interpreter::new(program, &Library::default(), Options::default())?, x)
}

#[test]
fn a_function_to_which_null_is_valid_finds_an_object_there() {
    let mut program = program(
        "%p: ptr = IntToPtr %x
        (memory %m1) = Store(mode i32, align 4) %m0, %p, i32 7
        (memory %m2, value 0 %v: i32) = Load(mode i32, align 4) %m1, %p
        Return %m2, %v",
    );
    assert!(matches!(run(&program, 0).unwrap_err().stop, Stop::Undefined(_)));
    let function = program.find("f").unwrap();
    let EntityKind::Function(attributes) = &mut program.entity_mut(function).kind else { unreachable!() };
    attributes.null_is_valid = true;
    assert_eq!([0, 8].map(|address| run(&program, address)), [Ok(int(7)), Ok(int(7))]);
}

#[test]
fn the_library_may_change_only_a_global_that_is_externally_initialised() {
    let mut program =
        program("(memory %m1, value 0 %v: i32) = Load(mode i32, align 4) %m0, @cell\nReturn %m1, %v");
    let mut library = Library::empty();
    library.define_global("cell", &[9]);
    for (is_external, expected) in [(false, 5), (true, 9)] {
        let cell = program.find("cell").unwrap();
        let EntityKind::Global(global) = &mut program.entity_mut(cell).kind else { unreachable!() };
        global.externally_initialised = is_external;
        let mut interpreter = Interpreter::new(&program, &library, Options::default()).unwrap();
        assert_eq!(call(&mut interpreter, 0), Ok(int(expected)));
    }
}

#[test]
fn a_constructor_runs_only_if_the_program_defines_its_key() {
    let mut program = program("%m1 = Trap %m0\nUnreachable %m1");
    let main = program.add_function("main", Signature::default());
    let mut b = Builder::new(&program, main);
    b.ret(None);
    program.set_graph(b.finish());
    for (key, expected) in [("cell", Err(Stop::Abort)), ("outside", Ok(0))] {
        let mut hook = Hook::new(program.find("f").unwrap(), 1);
        hook.key = program.find(key);
        program.constructors = vec![hook];
        let library = Library::empty();
        let mut interpreter = Interpreter::new(&program, &library, Options::default()).unwrap();
        assert_eq!(interpreter.run_main(&[]).map_err(|halt| halt.stop), expected);
    }
}

#[test]
fn a_debug_trap_aborts_unless_it_is_resumed() {
    let program = program("%m1 = DebugTrap %m0\nReturn %m1, %x");
    assert_eq!(run(&program, 1).unwrap_err().stop, Stop::Abort);
    let (library, mut options) = (Library::empty(), Options::default());
    options.resume_debug_traps = true;
    options.record_events = true;
    let mut interpreter = Interpreter::new(&program, &library, options).unwrap();
    assert_eq!(call(&mut interpreter, 1), Ok(int(1)));
    assert_eq!(interpreter.events(), [Event::DebugTrap]);
}

#[test]
fn an_unknown_intrinsic_is_refused_by_name() {
    let mut program =
        program("(memory %m1) = Call(signature fn(i32) -> i32) %m0, @outside, %x\nReturn %m1, %x");
    let outside = program.find("outside").unwrap();
    program.rename(outside, "llvm.x86.pause");
    let message = run(&program, 0).unwrap_err().stop.to_string();
    assert_eq!(message, "the interpreter cannot execute the intrinsic `llvm.x86.pause`");
}

#[test]
fn a_guaranteed_tail_call_takes_no_further_frame() {
    let mut program = program(super::running::RECURSION);
    let mut graph = program.graph(program.find("f").unwrap()).unwrap().clone();
    let node = graph.nodes().find(|&node| graph.opcode(node) == Opcode::Call).unwrap();
    let Op::Call(mut site) = graph.op(node).clone() else { unreachable!() };
    site.rules = CallRules::MUST_TAIL;
    graph.set_op(node, Op::Call(site), Mode::Tuple);
    program.set_graph(graph);
    let (library, mut options) = (Library::empty(), Options::default());
    options.max_call_depth = 1;
    assert_eq!(call(&mut Interpreter::new(&program, &library, options).unwrap(), 50), Ok(int(0)));
}

#[derive(Clone, Copy)]
enum Write {
    Int,
    Float,
    Untagged,
    Fill,
    CopyOntoItself,
}

/// Makes these writes to a slot, and then loads it as an `int`.
fn load_int_after(writes: &[Write], check_alias_tags: bool) -> Result<(), String> {
    let mut program = Program::new(Target::X86_64);
    let types = &mut program.alias_types;
    let root = types.add_type(AliasTypeData::new("C", Vec::new()));
    let [int_tag, float_tag] = ["int", "float"].map(|name| {
        let ty = types.add_type(AliasTypeData::new(name, vec![(0, root)]));
        types.add_tag(AliasTagData::new(ty, ty, 0))
    });
    let zero = program.const_zero(program.types().int(32));
    let global = program.add_global("cell", zero);
    let function = program.add_function("f", Signature::default());
    let tagged = |tag| {
        let mut access = Access::new(Mode::I32, Align::BYTE);
        access.tag = tag;
        access
    };
    let mut b = Builder::new(&program, function);
    let (address, word, byte, size) =
        (b.address(global), b.int(Mode::I32, 1), b.int(Mode::I8, 1), b.int(Mode::I64, 4));
    for write in writes {
        match write {
            Write::Int => b.store(tagged(Some(int_tag)), address, word),
            Write::Float => b.store(tagged(Some(float_tag)), address, word),
            Write::Untagged => b.store(tagged(None), address, word),
            Write::Fill => b.effect(Op::FillMemory(BulkAccess::new(Align::BYTE)), &[address, byte, size]),
            Write::CopyOntoItself => {
                b.effect(Op::CopyMemory(BulkAccess::new(Align::BYTE)), &[address, address, size])
            }
        };
    }
    b.load(tagged(Some(int_tag)), address);
    b.ret(None);
    program.set_graph(b.finish());
    let (library, mut options) = (Library::empty(), Options::default());
    options.check_alias_tags = check_alias_tags;
    let outcome = Interpreter::new(&program, &library, options).unwrap().run(function, &[]);
    outcome.map(drop).map_err(|halt| halt.stop.to_string())
}

#[test]
fn a_load_must_be_compatible_with_the_last_store() {
    let message = load_int_after(&[Write::Int, Write::Float], true).unwrap_err();
    assert!(message.contains("bytes that were stored as `float` are read as `int`"), "{message}");
    assert_eq!(load_int_after(&[Write::Float], false), Ok(()));
    assert_eq!(load_int_after(&[], true), Ok(()));
    for retyping in [Write::Int, Write::Untagged, Write::Fill, Write::CopyOntoItself] {
        assert_eq!(load_int_after(&[Write::Float, retyping], true), Ok(()));
    }
}

#[test]
fn a_whole_program_cannot_use_a_global_that_nothing_defines() {
    let text = "firth 2
        target arm32
        global @optind: i32
        function @main: fn() -> i32 {
        block %entry
          (memory %m0) = Start
          (memory %m1, value 0 %v: i32) = Load(mode i32, align 4) %m0, @optind
          Return %m1, %v
        }";
    let program = firth_irgraph::Program::from_text("optind.fir", text).unwrap();
    let status =
        |library: &Library| Interpreter::new(&program, library, Options::default())?.run_main(&[b"main"]);
    let mut library = Library::empty();
    assert!(status(&library).unwrap_err().to_string().contains("defines the global `optind`"));
    library.define_global("optind", &[1]);
    assert_eq!(status(&library), Ok(1));
}

#[test]
fn written_bytes_are_accessed_through_a_no_alias_parameter_or_not_at_all() {
    let outcome = |first_access: &str, distance: i64, check_no_alias: bool| {
        let text = format!(
            "firth 2
             global @pair: [2 x i32]
             function @f: fn((type ptr, no_alias), ptr) {{
             block %entry
               (memory %m0, value 0 %p: ptr, value 1 %q: ptr) = Start
               (memory %m1) = {first_access}
               (memory %m2) = Load(mode i32, align 4) %m1, %q
               Return %m2
             }}"
        );
        let (program, library) = (Program::from_text("f.fir", &text).unwrap(), Library::empty());
        let mut options = Options::default();
        options.check_no_alias = check_no_alias;
        let mut interpreter = Interpreter::new(&program, &library, options).unwrap();
        let pair = interpreter.address(program.find("pair").unwrap());
        let arguments = [pair, pair.wrapping_add_signed(distance)].map(Value::pointer);
        interpreter
            .run(program.find("f").unwrap(), &arguments)
            .map(drop)
            .map_err(|halt| halt.stop.to_string())
    };
    let store = "Store(mode i32, align 4) %m0, %p, i32 1";
    assert!(outcome(store, 0, true).unwrap_err().contains("both through a `no_alias` parameter"));
    assert_eq!(outcome(store, 0, false), Ok(()));
    assert_eq!(outcome(store, 4, true), Ok(()));
    assert_eq!(outcome("Load(mode i32, align 4) %m0, %p", 0, true), Ok(()));
    assert_eq!(outcome("Store(mode i32, align 4) %m0, @pair, i32 1", 0, true), Ok(()));
}

#[test]
fn globals_are_found_after_a_reset_has_moved_them() {
    let text = "firth 2
        global @zero: i32
        function @f: fn() -> i32 {
        block %entry
          (memory %m0) = Start
          (memory %m1, value 0 %v: i32) = Load(mode i32, align 4) %m0, @zero
          Return %m1, %v
        }";
    let (program, library) = (Program::from_text("f.fir", text).unwrap(), Library::empty());
    let mut interpreter = Interpreter::new(&program, &library, Options::default()).unwrap();
    for choices in [None, Some(12_345), None] {
        let mut options = Options::default();
        options.choices = choices;
        interpreter.reset_with(options);
        assert_eq!(interpreter.run(program.find("f").unwrap(), &[]), Ok(Some(Value::int(Mode::I32, 0))));
    }
}
