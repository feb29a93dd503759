//! Random hierarchies, against a model that looks methods up by name, as Java does.

use firth::irgraph::{Align, Storage};

use super::*;

const INTERFACES: usize = 4;
const CLASSES: usize = 10;
const NAMES: usize = 4;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// A class or an interface.
struct Model {
    ty: Type,
    /// Itself, and all that it extends or implements.
    supertypes: Vec<usize>,
    own_methods: [Option<Entity>; NAMES],
    /// What the function for each name returns.
    answers: [Option<i32>; NAMES],
}

fn add_type(program: &mut Program, models: &[Model], random: &mut Random, ty: Type) -> Model {
    let number = models.len();
    let interfaces: Vec<usize> = (0..number.min(INTERFACES)).filter(|_| random.below(4) == 0).collect();
    let superclass =
        (number > INTERFACES && random.below(5) > 0).then(|| INTERFACES + random.below(number - INTERFACES));
    let interface_types: Vec<Type> = interfaces.iter().map(|&interface| models[interface].ty).collect();
    if number < INTERFACES {
        program.define_interface(ty, &interface_types).unwrap();
    } else {
        program
            .define_class(ty, superclass.map(|superclass| models[superclass].ty), &interface_types, &[])
            .unwrap();
    }
    let inherited =
        interfaces.iter().chain(&superclass).flat_map(|&direct| models[direct].supertypes.clone());
    let answers = superclass.map_or([None; NAMES], |superclass| models[superclass].answers);
    let mut model = Model { ty, supertypes: inherited.collect(), own_methods: [None; NAMES], answers };
    for name in 0..NAMES {
        let declared = |&other: &usize| models[other].own_methods[name];
        let overridden: Vec<Entity> = model.supertypes.iter().filter_map(declared).collect();
        let is_owed =
            interfaces.iter().flat_map(|&i| &models[i].supertypes).any(|other| declared(other).is_some());
        if !is_owed && random.below(3) > 0 {
            continue;
        }
        let (label, answer) = (format!("m{name}"), (10 * number + name) as i32);
        model.own_methods[name] = Some(if number < INTERFACES {
            let getter = signature(program, &[Mode::Ptr], Some(Mode::I32));
            program.add_abstract_method(ty, &label, getter, &overridden)
        } else {
            model.answers[name] = Some(answer);
            let function = define(program, "answer", &[Mode::Ptr], |b| b.int(Mode::I32, answer.into()));
            // One overridden method of a class stands for all that it overrides in turn.
            let oldest = overridden.iter().rev().find(|_| !is_owed).map(std::slice::from_ref);
            program.add_method(ty, &label, function, oldest.unwrap_or(&overridden))
        });
    }
    model.supertypes.push(number);
    model
}

/// Prints whether the object is an instance of each type, and casts it and calls that type's methods.
fn probe(b: &mut Builder, console: Console, models: &[Model], object: Node) {
    for model in models {
        let is_instance = b.inst_of(model.ty, object);
        console.print(b, is_instance);
        let sum = or_minus_one(b, |b, handler| {
            let cast = b.cast(model.ty, object);
            b.on_exception(cast, handler);
            let mut sum = b.int(Mode::I32, 0);
            for (weight, method) in
                model.own_methods.iter().zip(1..).filter_map(|(method, at)| Some((at, (*method)?)))
            {
                let callee = b.sel_method(method, cast);
                b.on_exception(callee, handler);
                let site = firth::irgraph::CallSite::new(b.declarations().entity(method).ty);
                let (answer, weight) = (b.call_address(site, callee, &[cast]), b.int(Mode::I32, weight));
                let weighted = b.mul(answer, weight);
                sum = b.add(sum, weighted);
            }
            sum
        });
        console.print(b, sum);
    }
}

fn expected(models: &[Model], object: Option<&Model>) -> Vec<i32> {
    let outcome = |(number, model): (usize, &Model)| {
        let names = (0..NAMES).filter(|&name| model.own_methods[name].is_some());
        match object {
            None => [0, if names.count() == 0 { 0 } else { -1 }],
            Some(object) if !object.supertypes.contains(&number) => [0, -1],
            Some(object) => [1, names.map(|name| object.answers[name].unwrap() * (name as i32 + 1)).sum()],
        }
    };
    models.iter().enumerate().flat_map(outcome).collect()
}

#[test]
fn every_object_answers_as_the_model_does() {
    for seed in 0..4 {
        let (mut program, mut random, mut models) = (Program::default(), Random(seed), Vec::new());
        // Subtypes are declared first, so that the order of a file is not that of definition.
        let types: Vec<Type> = (0..INTERFACES + CLASSES).map(|_| program.types_mut().declare("T")).collect();
        for ty in types.into_iter().rev() {
            models.push(add_type(&mut program, &models, &mut random, ty));
        }
        let console = Console::new(&mut program);
        let unseen = define(&mut program, "unseen", &[Mode::Ptr], |b| {
            probe(b, console, &models, b.parameter(0));
            b.int(Mode::I32, 0)
        });
        let mut numbers = Vec::new();
        define(&mut program, "main", &[], |b| {
            for class in models[INTERFACES..].iter().map(Some).chain([None]) {
                let one = b.int(Mode::I32, 1);
                let object = match class {
                    None => address(b, 0),
                    Some(class) if random.below(2) == 0 => b.new_object(class.ty),
                    Some(class) => b.alloc(Storage::stack(class.ty, Align::new(4).unwrap()), one),
                };
                b.call(unseen, &[object]);
                numbers.extend(expected(&models, class));
                if class.is_none() || random.below(4) == 0 {
                    probe(b, console, &models, object);
                    numbers.extend(expected(&models, class));
                }
            }
            b.int(Mode::I32, 0)
        });
        assert_prints(&program, &numbers);
    }
}
