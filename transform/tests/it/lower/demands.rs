//! What the lowerings owe to `Freeze`, to queries that the optimiser has left, and to the linker.

use firth_irgraph::{Linkage, Mode, Op, Opcode, Program, Relation, Scalar, SizeQuery, TypeKind};
use firth_transform::{Driver, Pipeline};

use super::Function;
use super::machine::{address, run};

#[test]
fn no_unknown_is_left_behind_a_freeze() {
    let program = Program::default();
    let fields = [Mode::F64, Mode::I64].map(|mode| program.types().of_mode(mode));
    let record = Mode::Aggregate(program.types().intern(TypeKind::Struct(fields.into())).unwrap());
    let function = Function::new(program, &[Mode::I1, Mode::I64], Some(Mode::I64), |b, parameters| {
        let (value, [other, join]) = (b.variable(Mode::I64), [(); 2].map(|()| b.new_block()));
        let unknown = b.floating(Op::Unknown, record, &[]);
        let field = b.floating(Op::Extract(1), Mode::I64, &[unknown]);
        b.set_value(value, field);
        b.branch(parameters[0], other, join);
        b.switch_to(other);
        b.set_value(value, parameters[1]);
        b.jump(join);
        b.switch_to(join);
        let merged = b.get_value(value);
        let frozen = b.unary(Op::Freeze, merged);
        let sum = b.add(frozen, parameters[1]);
        let difference = b.sub(sum, frozen);
        b.ret(Some(difference));
    });
    let function = function.lowered();
    assert_eq!([Opcode::Freeze, Opcode::Unknown].map(|op| function.count(op)), [0, 0]);
    let number = Scalar::int(Mode::I64, 1 << 40);
    for takes_other in [false, true] {
        assert_eq!(run(&function.graph, &[takes_other.into(), number.clone()]), Some(number.clone()));
    }
}

#[test]
fn a_query_gets_its_loosest_answer() {
    for (minimum, answer) in [(false, -1), (true, 0)] {
        let mut query = SizeQuery::default();
        query.minimum = minimum;
        let function = Function::new(Program::default(), &[Mode::Ptr], Some(Mode::I32), |b, parameters| {
            let size = b.floating(Op::ObjectSize(query), Mode::I32, parameters);
            b.ret(Some(size));
        });
        assert_eq!(run(&function.lowered().graph, &[address(8)]), Some(Scalar::int(Mode::I32, answer)));
    }
}

#[test]
fn code_that_a_query_guards_goes() {
    let function = Function::new(Program::default(), &[Mode::I32, Mode::I1], None, |b, parameters| {
        let is_constant = b.floating(Op::IsConstant, Mode::I1, &parameters[..1]);
        let both = b.and(is_constant, parameters[1]);
        let (extended, zero) = (b.floating(Op::ZExt, Mode::I32, &[both]), b.int(Mode::I32, 0));
        let holds = b.compare(Relation::NE, extended, zero);
        let [guarded, exit] = [(); 2].map(|()| b.new_block());
        b.branch(holds, guarded, exit);
        b.switch_to(guarded);
        b.effect(Op::Trap, &[]);
        b.jump(exit);
        b.switch_to(exit);
        b.ret(None);
    });
    assert_eq!(function.lowered().count(Opcode::Trap), 0);
}

fn apply(passes: &str, program: &mut Program) -> Result<(), String> {
    let pipeline = Pipeline::parse(passes, &Default::default()).unwrap();
    Driver::default().run(&pipeline, program).map_err(|error| error.to_string())
}

#[test]
fn a_static_does_not_stand_for_the_runtime() {
    let text = "firth 1
        global @__cxa_throw: i32, initialiser 1
        function @f: fn(ptr) {
        block %entry
          (memory %memory, value 0 %thrown: ptr) = Start
          Raise %memory, %thrown
        }";
    let mut program = Program::from_text("f.fir", text).unwrap();
    let own = program.find("__cxa_throw").unwrap();
    program.entity_mut(own).linkage = Linkage::Internal;
    apply("lower-exceptions", &mut program).unwrap();
    let runtime = program.find("__cxa_throw").unwrap();
    assert!(runtime != own && program.entity(runtime).linkage == Linkage::External);
}

/// A module that declares a class with a subclass of this name, and has a function of that name with this body.
fn module(subclass: &str, body: &str) -> Program {
    let text = format!(
        "firth 1
        type $Animal: class (fields [i32])
        type ${subclass}: class (superclass $Animal)
        field @Animal.legs: i32, owner $Animal, position 1
        method @Animal.speak: fn(ptr), owner $Animal, implementation @speak
        function @speak: fn(ptr)
        function @{subclass}: fn(ptr) -> ptr {{
        block %entry
          (memory %before, value 0 %object: ptr) = Start
          {body}
        }}"
    );
    Program::from_text("m.fir", &text).unwrap()
}

const SELECTS: &str = "(memory %after, value 0 %code: ptr) = SelMethod(@Animal.speak) %before, %object
    Return %after, %code";
const READS_A_FIELD: &str = "%field: ptr = Sel(@Animal.legs) %object
    Return %before, %field";

#[test]
fn only_one_module_may_depend_on_a_hierarchy() {
    for passes in ["lower-classes", "devirtualise, lower-classes", "find-callees"] {
        let link = |bodies: [&str; 2]| {
            let mut modules = [("dog", module("Dog", bodies[0])), ("cat", module("Cat", bodies[1]))];
            modules.iter_mut().for_each(|(_, module)| apply(passes, module).unwrap());
            Program::link(modules).map(drop).map_err(|error| error.to_string())
        };
        assert_eq!(link([SELECTS, READS_A_FIELD]), Ok(()));
        assert_eq!(link([SELECTS; 2]), Err("`firth.classes.Animal` is defined in both dog and cat".into()));
    }
}

#[test]
fn a_subclass_that_comes_after_devirtualising_is_refused() {
    let mut optimised = module("Dog", SELECTS);
    apply("devirtualise", &mut optimised).unwrap();
    let mut linked = Program::link([("dog", optimised), ("cat", module("Cat", READS_A_FIELD))]).unwrap();
    assert!(apply("lower-classes", &mut linked).unwrap_err().contains("`Animal` has gained subclasses"));
}
