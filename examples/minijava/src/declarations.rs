//! Java's types, and the classes with their members.
//!
//! All classes are named first, so that they may refer to each other in any order. Then each is defined after
//! its parent. Every reference is a plain pointer in Firth, which lays out the objects and the method tables.

use std::collections::HashMap;
use std::ops::Index;

use firth::irgraph::Linkage;
use firth::prelude::{Entity, Mode, Program, Signature, Type};

use crate::Result;
use crate::syntax::{self, MethodKind, TypeName, Word};

/// A class's position in the source, in which the library comes first.
pub type ClassId = usize;

const OBJECT: ClassId = 0;

/// A Java type: the base itself, or an array of it with so many dimensions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty {
    base: Base,
    rank: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Void,
    Int,
    Boolean,
    Null,
    Class(ClassId),
}

impl Ty {
    pub const VOID: Self = Self { base: Base::Void, rank: 0 };
    pub const INT: Self = Self { base: Base::Int, rank: 0 };
    pub const BOOLEAN: Self = Self { base: Base::Boolean, rank: 0 };
    pub const NULL: Self = Self { base: Base::Null, rank: 0 };

    pub fn object(class: ClassId) -> Self {
        Self { base: Base::Class(class), rank: 0 }
    }

    pub fn array(self) -> Self {
        Self { rank: self.rank + 1, ..self }
    }

    pub fn element(self) -> Option<Self> {
        Some(Self { rank: self.rank.checked_sub(1)?, ..self })
    }

    fn class(self) -> Option<ClassId> {
        if let (Base::Class(class), 0) = (self.base, self.rank) { Some(class) } else { None }
    }

    pub fn mode(self) -> Mode {
        match self {
            Self::INT => Mode::I32,
            Self::BOOLEAN => Mode::I1,
            _ => Mode::Ptr,
        }
    }
}

pub struct Class<'s> {
    pub ir: Type,
    pub parent: Option<ClassId>,
    syntax: &'s syntax::Class<'s>,
    fields: HashMap<&'s str, (Entity, Ty)>,
    /// Positions in [`Classes::methods`]. The constructor is under [`CONSTRUCTOR`].
    methods: HashMap<&'s str, usize>,
}

const CONSTRUCTOR: &str = "new";

pub struct Method<'s> {
    pub syntax: &'s syntax::Method<'s>,
    pub owner: ClassId,
    pub parameters: Vec<Ty>,
    pub result: Ty,
    pub function: Entity,
    /// What a call selects, if the method is virtual.
    pub selector: Option<Entity>,
}

#[derive(Default)]
pub struct Classes<'s> {
    pub methods: Vec<Method<'s>>,
    classes: Vec<Class<'s>>,
    by_name: HashMap<&'s str, ClassId>,
}

impl<'s> Index<ClassId> for Classes<'s> {
    type Output = Class<'s>;

    fn index(&self, class: ClassId) -> &Class<'s> {
        &self.classes[class]
    }
}

/// Adds a name to a scope that must not have it yet.
pub fn bind<'s, T>(scope: &mut HashMap<&'s str, T>, name: Word<'s>, meaning: T) -> Result<()> {
    scope
        .insert(name.text, meaning)
        .map_or(Ok(()), |_| name.fail(format!("`{}` is already defined", name.text)))
}

impl<'s> Classes<'s> {
    pub fn declare(program: &mut Program, syntax: &'s [syntax::Class<'s>]) -> Result<Self> {
        let mut all = Self::default();
        for (class, syntax) in syntax.iter().enumerate() {
            bind(&mut all.by_name, syntax.name, class)?;
            let (ir, fields, methods) = (program.types_mut().declare(syntax.name.text), [].into(), [].into());
            all.classes.push(Class { ir, parent: None, syntax, fields, methods });
        }
        let mut children = vec![Vec::new(); syntax.len()];
        for (class, syntax) in syntax.iter().enumerate().skip(1) {
            let parent = syntax.parent.map_or(Ok(OBJECT), |name| all.find(name))?;
            all.classes[class].parent = Some(parent);
            children[parent].push(class);
        }
        let mut ready = vec![OBJECT];
        while let Some(class) = ready.pop() {
            all.define(program, class)?;
            ready.extend(children[class].iter().rev());
        }
        match all.classes.iter().find(|class| program.types().class(class.ir).is_none()) {
            Some(class) => class.syntax.name.fail("the ancestors of this class form a cycle"),
            None => Ok(all),
        }
    }

    fn define(&mut self, program: &mut Program, class: ClassId) -> Result<()> {
        let Class { ir, parent, syntax, .. } = self[class];
        let types: Vec<Ty> =
            syntax.fields.iter().map(|field| self.value_type(field.ty)).collect::<Result<_>>()?;
        let fields = syntax.fields.iter().zip(&types);
        let stored: Vec<_> =
            fields.clone().map(|(field, ty)| (field.name.text, program.types().of_mode(ty.mode()))).collect();
        let entities = program
            .define_class(ir, parent.map(|parent| self[parent].ir), &[], &stored)
            .or_else(|error| syntax.name.fail(error.to_string()))?;
        for ((field, &ty), entity) in fields.zip(entities) {
            bind(&mut self.classes[class].fields, field.name, (entity, ty))?;
        }
        syntax.methods.iter().try_for_each(|method| self.add_method(program, class, method))
    }

    fn add_method(
        &mut self,
        program: &mut Program,
        owner: ClassId,
        syntax: &'s syntax::Method<'s>,
    ) -> Result<()> {
        let (kind, name, result) = (syntax.kind, syntax.head.name, self.resolve(syntax.head.ty)?);
        let key = if kind == MethodKind::Constructor { CONSTRUCTOR } else { name.text };
        if self.classes[owner].methods.insert(key, self.methods.len()).is_some() {
            return name.fail(format!("`{}` is already defined, and MiniJava has no overloading", name.text));
        }
        let parameters: Vec<Ty> =
            syntax.parameters.iter().map(|parameter| self.value_type(parameter.ty)).collect::<Result<_>>()?;
        let inherited = self[owner].parent.filter(|_| kind != MethodKind::Constructor);
        let inherited = inherited.and_then(|parent| self.method(parent, name).ok());
        if let Some(old) = inherited
            && (old.syntax.kind != kind || old.parameters != parameters || !self.fits(result, old.result))
        {
            return name.fail(format!("`{}` does not match the method that it overrides", name.text));
        }

        let stored = |ty: &Ty| program.types().of_mode(ty.mode());
        let this = (kind != MethodKind::Static).then_some(Ty::object(owner));
        let signature = Signature::new(
            this.iter().chain(&parameters).map(stored),
            (result != Ty::VOID).then(|| stored(&result)),
        );
        // No name in MiniJava has a `$`, nor does any in the C library.
        let function =
            program.add_function(format!("{}${key}", self[owner].syntax.name.text).as_str(), signature);
        program.entity_mut(function).linkage = Linkage::Internal;
        let overridden = inherited.and_then(|old| old.selector);
        let selector = (kind == MethodKind::Virtual)
            .then(|| program.add_method(self[owner].ir, key, function, overridden.as_slice()));
        self.methods.push(Method { syntax, owner, parameters, result, function, selector });
        Ok(())
    }

    pub fn find(&self, name: Word<'_>) -> Result<ClassId> {
        self.by_name
            .get(name.text)
            .map_or_else(|| name.fail(format!("there is no class `{}`", name.text)), |&c| Ok(c))
    }

    pub fn library(&self, name: &str) -> ClassId {
        self.by_name[name]
    }

    fn resolve(&self, name: TypeName<'_>) -> Result<Ty> {
        let base = match name.base.text {
            "void" if name.rank > 0 => return name.base.fail("no value is `void`"),
            "void" => Base::Void,
            "int" => Base::Int,
            "boolean" => Base::Boolean,
            _ => Base::Class(self.find(name.base)?),
        };
        Ok(Ty { base, rank: name.rank })
    }

    pub fn value_type(&self, name: TypeName<'_>) -> Result<Ty> {
        // Whatever has values can be the element of an array.
        self.resolve(TypeName { rank: 1, ..name }).map(|ty| Ty { rank: name.rank, ..ty })
    }

    pub fn class_type(&self, name: TypeName<'_>) -> Result<ClassId> {
        self.class_of(name.base, self.resolve(name)?)
    }

    pub fn class_of(&self, word: Word<'_>, ty: Ty) -> Result<ClassId> {
        ty.class().map_or_else(|| word.fail(format!("`{}` is not a class", self.spell(ty))), Ok)
    }

    /// The class itself, its parent, and so on.
    pub fn ancestors(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self[class].parent)
    }

    pub fn field(&self, class: ClassId, name: Word<'_>) -> Option<(Entity, Ty)> {
        self.ancestors(class).find_map(|class| self[class].fields.get(name.text).copied())
    }

    pub fn method(&self, class: ClassId, name: Word<'_>) -> Result<&Method<'s>> {
        match self.ancestors(class).find_map(|class| self[class].methods.get(name.text)) {
            Some(&position) => Ok(&self.methods[position]),
            None => name.fail(format!("`{}` has no method `{}`", self[class].syntax.name.text, name.text)),
        }
    }

    pub fn constructor(&self, class: ClassId) -> &Method<'s> {
        &self.methods[self[class].methods[CONSTRUCTOR]]
    }

    /// Whether a value may be assigned. Arrays have no supertypes, so a store to one needs no test of its class.
    fn fits(&self, found: Ty, wanted: Ty) -> bool {
        match (found.class(), wanted.class()) {
            (Some(found), Some(wanted)) => self.ancestors(found).any(|ancestor| ancestor == wanted),
            (_, class) => found == wanted || found == Ty::NULL && (class.is_some() || wanted.rank > 0),
        }
    }

    pub fn check(&self, word: Word<'_>, found: Ty, wanted: Ty) -> Result<()> {
        if self.fits(found, wanted) {
            return Ok(());
        }
        word.fail(format!("expected `{}`, found `{}`", self.spell(wanted), self.spell(found)))
    }

    /// Checks that one value can have both types.
    pub fn check_related(&self, word: Word<'_>, left: Ty, right: Ty) -> Result<()> {
        if left != Ty::VOID && (self.fits(left, right) || self.fits(right, left)) {
            return Ok(());
        }
        word.fail(format!("no value is both `{}` and `{}`", self.spell(left), self.spell(right)))
    }

    pub fn spell(&self, ty: Ty) -> String {
        let base = match ty.base {
            Base::Void => "void",
            Base::Int => "int",
            Base::Boolean => "boolean",
            Base::Null => "null",
            Base::Class(class) => self[class].syntax.name.text,
        };
        format!("{base}{}", "[]".repeat(ty.rank))
    }
}
