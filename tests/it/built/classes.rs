//! One small hierarchy: its layout, its tags, what the passes make of it, and what is refused.

use firth::irgraph::{CallSite, TypeError};

use super::*;

/// `Named` has a default `name`. `Square` and `Circle` extend the abstract `Shape`; only `Square` overrides `name`.
struct Shapes {
    program: Program,
    named: Type,
    shape: Type,
    square: Type,
    circle: Type,
    side: Entity,
    name: Entity,
    area: Entity,
}

fn shapes() -> Shapes {
    let mut program = Program::default();
    let (byte, long) = (program.types().int(8), program.types().int(64));
    let [named, shape, square, circle] =
        ["Named", "Shape", "Square", "Circle"].map(|name| program.types_mut().declare(name));
    program.define_interface(named, &[]).unwrap();
    program.define_class(shape, None, &[named], &[("colour", byte)]).unwrap();
    let side = program.define_class(square, Some(shape), &[], &[("side", long)]).unwrap()[0];
    program.define_class(circle, Some(shape), &[], &[]).unwrap();
    let [anonymous, square_name, circle_area] = [("anonymous", 1), ("square_name", 2), ("circle_area", 3)]
        .map(|(name, answer)| define(&mut program, name, &[Mode::Ptr], |b| b.int(Mode::I32, answer)));
    let square_area = define(&mut program, "square_area", &[Mode::Ptr], |b| {
        let address = b.sel(side, b.parameter(0));
        let side = b.load_value(Mode::I32, address);
        b.mul(side, side)
    });
    for function in [anonymous, square_name, circle_area, square_area] {
        program.entity_mut(function).linkage = firth::irgraph::Linkage::Internal;
    }
    let name = program.add_method(named, "name", anonymous, &[]);
    let getter = program.signature(square_area).clone();
    let area = program.add_abstract_method(shape, "area", getter, &[]);
    program.add_method(square, "name", square_name, &[name]);
    program.add_method(square, "area", square_area, &[area]);
    program.add_method(circle, "area", circle_area, &[area]);
    Shapes { program, named, shape, square, circle, side, name, area }
}

#[test]
fn a_tag_makes_an_object_of_a_global() {
    let Shapes { mut program, shape, square, circle, side, name, area, .. } = shapes();
    let number = |mode, value| program.const_scalar(Scalar::int(mode, value));
    let base =
        program.const_elements(shape, vec![program.const_symbol(Symbol::Tag(square)), number(Mode::I8, 0)]);
    let initialiser = program.const_elements(square, vec![base, number(Mode::I64, 7)]);
    let global = program.add_global("unit", initialiser);
    define_main(&mut program, |b, console| {
        let made = or_minus_one(b, |b, handler| {
            let made = b.new_object(circle);
            b.on_exception(made, handler);
            for object in [b.address(global), made] {
                let (tag, wanted) = (b.load_value(Mode::Ptr, object), b.symbol(Symbol::Tag(circle)));
                let is_circle = b.compare(Relation::EQ, tag, wanted);
                for value in [is_circle, b.call_method(name, &[object]), b.call_method(area, &[object])] {
                    console.print(b, value);
                }
            }
            b.symbol(Symbol::Offset(side))
        });
        console.print(b, made);
    });
    assert_prints(&program, &[0, 2, 49, 1, 1, 3, 8]);
}

/// Runs passes, and gives the callees of `main`'s calls and its remaining operations on classes.
fn after(passes: &str, mut program: Program) -> (Vec<String>, Vec<Opcode>) {
    Driver::default().run(&Pipeline::parse(passes, &Registry::default()).unwrap(), &mut program).unwrap();
    verify_program(&program).unwrap();
    let graph = program.graph(program.find("main").unwrap()).unwrap();
    let mut nodes: Vec<Node> = graph.nodes().collect();
    nodes.sort_by_key(|&node| graph.number(node));
    let names = |callees: &Vec<Entity>| {
        callees.iter().map(|&f| program.name(f).to_string()).collect::<Vec<_>>().join(" ")
    };
    let callees = nodes.iter().filter_map(|&node| graph.view::<ops::Call>(node));
    let is_dynamic = |opcode: &Opcode| matches!(opcode, Opcode::SelMethod | Opcode::InstOf | Opcode::Cast);
    (
        callees.map(|call| call.site.callees.as_deref().map_or("?".into(), names)).collect(),
        nodes.iter().map(|&node| graph.opcode(node)).filter(is_dynamic).collect(),
    )
}

#[test]
fn callees_are_found_and_single_ones_are_called_directly() {
    let Shapes { mut program, named, square, circle, area, .. } = shapes();
    let direct = program.find("anonymous").unwrap();
    define(&mut program, "main", &[Mode::Ptr], |b| {
        let unknown = b.parameter(0);
        let (narrowed, made) = (b.cast(square, unknown), b.new_object(circle));
        let widened = b.cast(named, made);
        for object in [unknown, narrowed, widened] {
            b.call_method(area, &[object]);
            b.inst_of(circle, object);
        }
        b.call(direct, &[unknown]);
        b.call_address(CallSite::new(b.declarations().entity(direct).ty), unknown, &[unknown])
    });
    let both = "square_area circle_area";
    assert_eq!(after("find-callees", program.clone()).0, [both, both, both, "anonymous", "?"]);
    let (callees, remaining) = after("devirtualise", program);
    assert_eq!(callees, [both, "square_area", "circle_area", "anonymous", "?"]);
    assert_eq!(remaining, [Opcode::Cast, Opcode::SelMethod, Opcode::InstOf]);
}

#[test]
fn supertypes_must_be_defined_and_of_the_right_kind() {
    let Shapes { mut program, named, shape, .. } = shapes();
    let new = program.types_mut().declare("New");
    for (superclass, interfaces) in
        [(Some(named), vec![]), (None, vec![shape]), (Some(new), vec![]), (None, vec![new])]
    {
        assert_eq!(program.define_class(new, superclass, &interfaces, &[]), Err(TypeError::Supertype));
    }
    let unnamed = program.types().kind(shape).clone();
    assert_eq!(program.types().intern(unnamed), Err(TypeError::UnnamedClass));
    let cycle = "firth 1\ntype $A: interface [$B]\ntype $B: interface [$A]\n";
    Scratch::with("cycle.fir", cycle).fails("opt cycle.fir", 1, "defined before its subtypes");
}

#[test]
fn the_verifier_refuses_misused_classes() {
    let refuses = |rule: &str, damage: &dyn Fn(&mut Shapes)| {
        let mut shapes = shapes();
        damage(&mut shapes);
        let error = verify_program(&shapes.program).unwrap_err().to_string();
        assert!(error.contains(rule), "{error}");
    };
    refuses("no method of a supertype", &|s| {
        let getter = s.program.signature(s.area).clone();
        s.program.add_abstract_method(s.named, "area", getter, &[s.area]);
    });
    refuses("must have the modes", &|s| {
        _ = s.program.add_abstract_method(s.circle, "name", Signature::default(), &[s.name])
    });
    refuses("must be a method", &|s| {
        define_main(&mut s.program, |b, _| {
            let object = b.new_object(s.square);
            b.sel_method(s.side, object);
        });
    });
    refuses("no objects of its own", &|s| define_main(&mut s.program, |b, _| _ = b.new_object(s.named)));
    refuses("has no address", &|s| define_main(&mut s.program, |b, _| _ = b.address(s.area)));
    refuses("must name a class", &|s| {
        define_main(&mut s.program, |b, _| _ = b.symbol(Symbol::Tag(b.declarations().types().pointer())));
    });
    refuses("the constant 1", &|s| {
        define_main(&mut s.program, |b, _| {
            let two = b.int(Mode::I32, 2);
            b.alloc(firth::irgraph::Storage::heap(s.square, Default::default()), two);
        });
    });
}
