//! Data, symbols and relocations.

use firth_irgraph::{
    Align, Constant, ConstantKind, Entity, EntityData, EntityKind, Hook, Linkage, Mode, Op, Scalar, Symbol,
    TypeKind, Visibility,
};

use super::tools::{Unit, inst, ret, section_bytes, section_of, update};
use crate::arm32::emit::Item;
use crate::arm32::inst::{Address, AluOp, Kind, Operand2, Reg, Sym, Via, Width};
use crate::object::{Format, Unwritable};

const R0: Reg = Reg::core(0);
const R1: Reg = Reg::core(1);
const LINKAGES: [Linkage; 7] = {
    use Linkage::*;
    [External, Internal, Private, Weak, WeakOdr, LinkOnce, LinkOnceOdr]
};

impl Unit {
    pub(super) fn constant(&self, ty: TypeKind, kind: ConstantKind) -> Constant {
        self.program.constants().intern(self.program.types().intern(ty).unwrap(), kind)
    }

    pub(super) fn int(&self, value: i64) -> Constant {
        self.constant(TypeKind::Int(32), ConstantKind::Scalar(Scalar::int(Mode::I32, value)))
    }

    pub(super) fn bytes(&self, bytes: &[u8]) -> Constant {
        self.constant(
            TypeKind::Array(self.program.types().int(8), bytes.len() as u64),
            ConstantKind::Bytes(bytes.into()),
        )
    }

    pub(super) fn record(&self, fields: Vec<Constant>) -> Constant {
        let types = fields.iter().map(|&field| self.program.constants().ty(field)).collect();
        self.constant(TypeKind::Struct(types), ConstantKind::Elements(fields))
    }

    pub(super) fn address(&self, symbol: Symbol, offset: i64) -> Constant {
        let base = self.constant(TypeKind::Pointer(None), ConstantKind::Symbol(symbol));
        self.constant(
            TypeKind::Pointer(None),
            ConstantKind::Expression(Op::Offset, vec![base, self.int(offset)]),
        )
    }

    pub(super) fn distance(&self, to: Symbol, from: Symbol) -> Constant {
        let int = |op, operands| self.constant(TypeKind::Int(32), ConstantKind::Expression(op, operands));
        int(Op::Sub, [to, from].map(|symbol| int(Op::PtrToInt, vec![self.address(symbol, 0)])).into())
    }

    /// `traits` has letters for read-only, thread-local, unnamed, in a comdat, and only declared.
    pub(super) fn global(&mut self, name: &str, linkage: Linkage, traits: &str, value: Constant) -> Entity {
        let entity = self.program.add_global(name, value);
        let comdat = traits.contains('c').then(|| self.program.name(entity).clone());
        let data = self.program.entity_mut(entity);
        (data.linkage, data.unnamed_address, data.comdat) = (linkage, traits.contains('u'), comdat);
        if let EntityKind::Global(global) = &mut data.kind {
            (global.read_only, global.thread_local) = (traits.contains('r'), traits.contains('t'));
            global.initialiser.take_if(|_| traits.contains('d'));
        }
        entity
    }

    pub(super) fn alias(&mut self, name: &str, linkage: Linkage, target: Entity, offset: i64) -> Entity {
        let kind = EntityKind::Alias(self.address(Symbol::Address(target), offset));
        let mut data = EntityData::new(self.program.entity(target).ty, kind);
        data.linkage = linkage;
        self.program.add_entity(name, data)
    }
}

pub(super) fn address_of(via: Via, entity: Entity, addend: i32) -> Item {
    inst(Kind::SymbolAddress { via, rd: R0, symbol: Sym::Entity(entity), addend })
}

#[derive(Default)]
struct Entities {
    functions: Vec<Entity>,
    variables: Vec<Entity>,
    thread_locals: Vec<Entity>,
}

impl Entities {
    fn define(&mut self, unit: &mut Unit, name: &str) {
        let Self { functions, variables, thread_locals } = self;
        for linkage in LINKAGES {
            for place in 0..4 {
                let function = unit.define(name, linkage, vec![inst(Kind::Nop), Item::SymbolLabel(1), ret()]);
                let data = unit.program.entity_mut(function);
                match place {
                    0 => data.visibility = Visibility::Hidden,
                    1 => (data.align, data.visibility) = (Align::new(128), Visibility::Protected),
                    2 => data.section = Some(format!("{name}\ncode").into()),
                    _ => data.comdat = Some(format!("{name}\ngroup{linkage:?}").into()),
                }
                functions.push(function);
            }
            for value in [unit.int(0), unit.int(-2), unit.bytes(b"\"\\\n\xff1\0"), unit.bytes(b"a\0b\0")] {
                variables.extend(
                    ["", "r", "ru", "c", "rc"].map(|traits| unit.global(name, linkage, traits, value)),
                );
                thread_locals.push(unit.global(name, linkage, "t", value));
            }
        }
    }

    fn add_aliases_and_declarations(&mut self, unit: &mut Unit, name: &str) {
        let Self { functions, variables, thread_locals } = self;
        for linkage in [Linkage::External, Linkage::Internal, Linkage::Private, Linkage::Weak] {
            for target in (0..functions.len()).step_by(3) {
                functions.push(unit.alias(name, linkage, functions[target], 0));
            }
            for target in (0..variables.len()).step_by(7) {
                variables.push(unit.alias(name, linkage, variables[target], target as i64 % 2));
            }
        }
        for linkage in [Linkage::External, Linkage::Weak] {
            functions.push(unit.declare(name, linkage));
            variables.push(unit.global(name, linkage, "d", unit.int(0)));
            thread_locals.push(unit.global(name, linkage, "dt", unit.int(0)));
        }
        functions.push(unit.define(name, Linkage::AvailableExternally, vec![ret()]));
        variables.extend(
            [Linkage::Common, Linkage::AvailableExternally]
                .map(|linkage| unit.global(name, linkage, "", unit.int(0))),
        );
    }

    /// Adds a function and a table that between them refer to each entity in every way.
    fn refer_to_all(&self, unit: &mut Unit) {
        let Self { functions, variables, thread_locals } = self;
        let (mut items, mut fields) = (Vec::new(), Vec::new());
        for &entity in functions.iter().chain(variables) {
            items.extend(
                [(Via::Pc, 0), (Via::Pc, 8), (Via::Got, -0x12345)]
                    .map(|(via, addend)| address_of(via, entity, addend)),
            );
            fields.extend([0, 1].map(|offset| unit.address(Symbol::Address(entity), offset)));
        }
        for callee in functions.iter().copied().map(Sym::Entity) {
            items.extend([Kind::Call { callee }, Kind::TailCall { callee }].map(inst));
        }
        for &entity in thread_locals {
            items.extend([address_of(Via::TlsOffset, entity, 4), address_of(Via::TlsDescriptor, entity, 0)]);
        }
        for &function in &functions[..8] {
            let [defined, missing] = [1, 2].map(|number| Symbol::Label(function, number));
            fields.extend([
                unit.address(defined, 0),
                unit.address(missing, 0),
                unit.distance(defined, missing),
            ]);
            items.push(inst(Kind::SymbolAddress {
                via: Via::Pc,
                rd: R0,
                symbol: Sym::Label(function, 3),
                addend: 0,
            }));
        }
        let origin = unit.global("origin", Linkage::Internal, "", unit.int(1));
        fields.extend(
            functions
                .iter()
                .chain(variables)
                .map(|&to| unit.distance(Symbol::Address(to), Symbol::Address(origin))),
        );
        unit.global("table", Linkage::External, "", unit.record(fields));
        unit.define("user", Linkage::External, items);
    }
}

/// Every kind of entity with every linkage, all called `name` and a number, each referred to in every way.
fn everything(name: &str) -> Unit {
    let (mut unit, mut entities) = (Unit::new(), Entities::default());
    entities.define(&mut unit, name);
    entities.add_aliases_and_declarations(&mut unit, name);
    entities.refer_to_all(&mut unit);
    let functions = entities.functions;
    unit.program.constructors.extend([Hook::new(functions[4], 101), Hook::new(functions[0], u16::MAX)]);
    unit.program.destructors.push(Hook::new(functions[8], 7));
    unit.program.source_name = Some(name.into());
    unit
}

#[test]
fn objects_are_those_of_the_gnu_assembler() {
    let mut unit = everything("x");
    unit.checked_object();
    // A distance can be relocated only in the section that it is measured from.
    unit.own_sections = true;
    for name in ["origin", "table"] {
        let variable = unit.program.find(name).unwrap();
        unit.program.entity_mut(variable).section = Some("tables".into());
    }
    unit.checked_object();
}

#[test]
fn odd_names_stay_data() {
    for name in ["a \"b\\\"; .err @ é\t/*,#(PLT)'", "1", "r0", "$x"] {
        everything(name).checked_object();
    }
    let mut unit = Unit::new();
    unit.define("local\n.err\0", Linkage::Internal, vec![ret()]);
    unit.checked_object();
    unit.define("two\nlines", Linkage::External, vec![ret()]);
    assert_eq!(section_of(&unit.emit(Format::Object).unwrap(), "two\nlines").unwrap(), ".text");
    assert_eq!(unit.emit(Format::Assembly), Err(Unwritable::NameInAssembly("two\nlines".into())));
    unit.define("a\0", Linkage::External, vec![ret()]);
    assert_eq!(unit.emit(Format::Object), Err(Unwritable::Name("a\0".into())));
}

#[test]
fn variables_go_to_their_sections() {
    let mut unit = Unit::new();
    let unused = unit.declare("unused", Linkage::Weak);
    let huge = unit.constant(TypeKind::Array(unit.program.types().int(8), 1 << 30), ConstantKind::Zero);
    let pointer = unit.address(Symbol::Address(unused), 0);
    unit.global("copy", Linkage::AvailableExternally, "", pointer);
    assert!(!unit.checked_object().windows(6).any(|bytes| bytes == unit.program.name(unused).as_bytes()));
    let cases = [
        (".data", "", unit.int(1)),
        (".bss", "", huge),
        (".rodata", "r", unit.bytes(b"named\0")),
        (".rodata.str1.1", "ru", unit.bytes(b"text\0")),
        (".data.rel.ro", "r", pointer),
        (".tdata", "t", unit.int(1)),
        (".tbss", "t", unit.int(0)),
    ];
    for (section, traits, value) in cases {
        unit.global(&format!("in{section}"), Linkage::Internal, traits, value);
    }
    let chosen = unit.global("chosen", Linkage::External, "", unit.int(0));
    unit.program.entity_mut(chosen).section = Some("mine".into());
    let object = unit.checked_object();
    assert!(object.len() < 4096);
    assert_eq!(section_bytes(&object, "mine"), [0; 4]);
    for (section, ..) in cases {
        assert_eq!(section_of(&object, &format!("in{section}")).unwrap(), section);
    }
}

#[test]
fn addresses_are_right_at_run_time() {
    let mut unit = Unit::new();
    let pair = unit.record(vec![unit.int(1), unit.int(42)]);
    let load = || inst(Kind::Load { width: Width::Word, rt: R0, address: Address::at(R0, 0) });
    let (local, string) = (unit.global("local", Linkage::Internal, "", pair), unit.bytes(b"hello\0"));
    let (outer, string) = (
        unit.global("outer", Linkage::External, "d", pair),
        unit.global("s", Linkage::Private, "ru", string),
    );
    let thread = unit.global("thread", Linkage::Internal, "t", pair);
    let replaced = unit.define("replaced", Linkage::Weak, vec![ret()]);
    let call = |name| inst(Kind::TailCall { callee: Sym::Runtime(name) });
    let add_thread_pointer =
        [inst(Kind::ThreadPointer { rd: R1 }), update(AluOp::Add, R0, Operand2::Reg(R1))];
    for (name, items) in [
        ("a", vec![address_of(Via::Got, local, 4), load(), ret()]),
        ("b", vec![address_of(Via::Got, outer, 4), load(), ret()]),
        ("c", [&[address_of(Via::TlsOffset, thread, 4)][..], &add_thread_pointer, &[load(), ret()]].concat()),
        ("d", vec![address_of(Via::TlsDescriptor, thread, 0), call("__tls_get_addr")]),
        ("e", vec![address_of(Via::Pc, string, 1), ret()]),
        ("f", vec![address_of(Via::Pc, replaced, 0), inst(Kind::BranchReg { rm: R0 })]),
    ] {
        unit.define(name, Linkage::External, items);
    }
    for (name, priority) in [("late", u16::MAX), ("second", 1000), ("first", 200)] {
        let function = unit.declare(name, Linkage::External);
        unit.program.constructors.push(Hook::new(function, priority));
    }
    let source = r#"extern "C" {
        int outer[] = {0, 7}, a(), b(), c(), *d(), f(); char *e();
        int replaced() { return 9; }
        void first() { printf("1"); } void second() { printf("2"); } void late() { printf("3"); }
    }
    int main() { printf(" %d %d %d %d %s %d", a(), b(), c(), d()[1], e(), f()); }"#;
    assert_eq!(unit.run_with(source), "123 42 7 42 42 ello 9");
}

#[test]
fn what_cannot_be_linked_is_refused() {
    let refusal = |build: fn(&mut Unit)| {
        let mut unit = Unit::new();
        build(&mut unit);
        assert_eq!(unit.emit(Format::Assembly), unit.emit(Format::Object));
        unit.emit(Format::Object).unwrap_err()
    };
    let alias_of_nothing = refusal(|unit| {
        let target = unit.declare("f", Linkage::External);
        unit.alias("a", Linkage::External, target, 0);
    });
    assert_eq!(alias_of_nothing, Unwritable::Alias("a".into()));
    let missing_body = refusal(|unit| {
        let function = unit.declare("f", Linkage::Internal);
        unit.program.constructors.push(Hook::new(function, 1));
    });
    assert_eq!(missing_body, Unwritable::Undefined("f".into()));
    let foreign_distance = refusal(|unit| {
        let [f, g] = ["f", "g"].map(|name| Symbol::Address(unit.declare(name, Linkage::External)));
        unit.global("v", Linkage::External, "", unit.distance(f, g));
    });
    assert!(matches!(foreign_distance, Unwritable::Relocation(name, _) if name == "v".into()));
    assert_eq!(
        refusal(|unit| _ = unit.global("v", Linkage::Common, "", unit.int(1))),
        Unwritable::NotZero("v".into())
    );
}
