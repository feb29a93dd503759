//! Refining opaque types: the types are merged, and then every mention of one is replaced by its survivor.

use super::merge::Merger;
use super::rewrite::{Handles, Rewrite};
use crate::{Constant, ConstantKind, Constants, Declarations, Program, Scalar, Type, TypeError, Types};

struct Survivors<'a> {
    types: &'a Types,
    constants: Vec<Constant>,
}

impl Handles for Survivors<'_> {
    fn ty(&mut self, ty: Type) -> Type {
        self.types.resolve(ty)
    }

    fn constant(&mut self, constant: Constant) -> Constant {
        self.constants[constant.0 as usize]
    }
}

impl Survivors<'_> {
    /// The same constants under the same numbers. Each comes after its parts, so one sweep finds the equal ones.
    fn merge_constants(&mut self, old: &Constants) -> Constants {
        let new = Constants::default();
        for (number, (key, ())) in (0..).zip(old.0.iter()) {
            let (ty, mut kind) = key.rewritten(self);
            if let (ConstantKind::Zero, Some(mode)) = (&kind, self.types.mode(ty))
                && mode.is_scalar()
            {
                kind = ConstantKind::Scalar(Scalar::zero(mode));
            }
            let survivor = new.intern(ty, kind);
            if survivor.0 != number {
                new.0.add_distinct(new.0.get(survivor.0).0.clone(), ());
            }
            self.constants.push(survivor);
        }
        new
    }
}

impl Constants {
    /// The handle that stands for this constant since [`Program::refine`] made it equal to another.
    pub fn resolve(&self, constant: Constant) -> Constant {
        self.intern(self.ty(constant), self.kind(constant).clone())
    }
}

impl Program {
    /// Makes an opaque type become `target`, which may mention it through a pointer, and returns the result.
    ///
    /// Unnamed types that are now equal become one, and the whole program is rewritten to use that. Handles
    /// from before still answer queries; [`Types::resolve`] and [`Constants::resolve`] give the ones to compare
    /// and to store. On an error nothing changes. [`Types::define`] gives a type a structure and keeps its name.
    ///
    /// ```
    /// # use firth_irgraph::{Program, TypeKind};
    /// let mut program = Program::default();
    /// let mut list = || {
    ///     let itself = program.types_mut().declare("list");
    ///     let next = program.types().intern(TypeKind::Pointer(Some(itself)))?;
    ///     let cell = program.types().intern(TypeKind::Struct(vec![program.types().int(32), next]))?;
    ///     program.refine(itself, cell)
    /// };
    /// assert_eq!(list()?, list()?);
    /// # Ok::<(), firth_irgraph::TypeError>(())
    /// ```
    pub fn refine(&mut self, opaque: Type, target: Type) -> Result<Type, TypeError> {
        self.refine_all([(opaque, target)]).map(|()| self.types().resolve(target))
    }

    /// Refines each opaque type to its target, with one sweep over the program for all of them.
    pub fn refine_all(&mut self, pairs: impl IntoIterator<Item = (Type, Type)>) -> Result<(), TypeError> {
        self.merge_types(|merger| pairs.into_iter().try_for_each(|(from, to)| merger.refine(from, to)))
    }

    /// Takes the names of these defined types away, so that they are interned by structure.
    pub(crate) fn make_unnamed(&mut self, types: impl Iterator<Item = Type>) -> Result<(), TypeError> {
        self.merge_types(|merger| {
            types.for_each(|ty| merger.make_unnamed(ty));
            Ok(())
        })
    }

    fn merge_types(
        &mut self,
        edit: impl FnOnce(&mut Merger) -> Result<(), TypeError>,
    ) -> Result<(), TypeError> {
        let mut merger = Merger::default();
        merger.append(self.types());
        edit(&mut merger)?;
        let Declarations { types, constants, entities, .. } = &mut self.declarations;
        *types = merger.finish(types.data_layout())?;
        let mut survivors = Survivors { types, constants: Vec::new() };
        *constants = survivors.merge_constants(constants);
        entities.values_mut().for_each(|(_, data)| data.rewrite(&mut survivors));
        self.graphs.iter_mut().for_each(|graph| graph.rewrite(&mut survivors));
        Ok(())
    }
}
