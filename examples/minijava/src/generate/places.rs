//! Variables, fields and elements: what can be read and assigned.
//!
//! An array has its length, in the room of one element or of four `boolean`s, and then its elements. A place is checked for null and for its bounds
//! only when it is accessed, because Java evaluates the right side of an assignment before that.

use firth::irgraph::{Sign, Storage, Variable};
use firth::prelude::{Entity, Mode, Node, Relation};

use super::Body;
use super::exceptions::{NULL_POINTER, OUT_OF_MEMORY};
use crate::Result;
use crate::declarations::Ty;
use crate::syntax::{Expression, Term};

#[derive(Clone, Copy)]
pub(super) enum Place {
    Local(Variable),
    Field { object: Node, field: Entity },
    Element { array: Node, index: Node },
    Length { array: Node },
}

impl<'s> Body<'_, 's> {
    pub(super) fn place(&mut self, expression: &Expression<'s>) -> Result<(Place, Ty)> {
        let word = expression.word;
        match &*expression.kind {
            Term::Name if self.declaring == Some(word.text) => {
                word.fail(format!("`{}` is used in its own declaration", word.text))
            }
            Term::Name => match (self.locals.get(word.text), self.classes.field(self.method.owner, word)) {
                (Some(&(variable, ty)), _) => Ok((Place::Local(variable), ty)),
                (None, Some((field, ty))) => Ok((Place::Field { object: self.this(word)?, field }, ty)),
                (None, None) => word.fail(format!("there is no variable `{}`", word.text)),
            },
            Term::Field(object) => {
                let (object, ty) = self.expression(object)?;
                if ty.element().is_some() && word.text == "length" {
                    return Ok((Place::Length { array: object }, Ty::INT));
                }
                match self.classes.field(self.classes.class_of(word, ty)?, word) {
                    Some((field, ty)) => Ok((Place::Field { object, field }, ty)),
                    None => word.fail(format!("`{}` has no field `{}`", self.classes.spell(ty), word.text)),
                }
            }
            Term::Index(array, index) => {
                let ((array, ty), index) = (self.expression(array)?, self.expect(index, Ty::INT)?);
                match ty.element() {
                    Some(element) => Ok((Place::Element { array, index }, element)),
                    None => word.fail(format!("`{}` is not an array", self.classes.spell(ty))),
                }
            }
            _ => word.fail("this cannot be assigned to"),
        }
    }

    pub(super) fn read(&mut self, place: Place, ty: Ty) -> Node {
        match place {
            Place::Local(variable) => self.b.get_value(variable),
            Place::Length { array } => {
                let length = self.b.load_value(Mode::I32, array);
                self.or_throw(length, NULL_POINTER)
            }
            _ => {
                let address = self.checked_address(place, ty);
                self.b.load_value(ty.mode(), address)
            }
        }
    }

    pub(super) fn write(&mut self, place: Place, ty: Ty, value: Node) {
        if let Place::Local(variable) = place {
            return self.b.set_value(variable, value);
        }
        let address = self.checked_address(place, ty);
        self.b.store_value(address, value);
    }

    fn checked_address(&mut self, place: Place, ty: Ty) -> Node {
        match place {
            Place::Field { object, field } => {
                self.require_object(object);
                self.b.sel(field, object)
            }
            Place::Element { array, index } => {
                let length = self.read(Place::Length { array }, Ty::INT);
                self.require(index, Relation::ULT, length, "ArrayIndexOutOfBoundsException");
                let element = self.b.declarations().types().of_mode(ty.mode());
                let position = self.after_length(ty, index);
                self.b.sel_element(element, array, position)
            }
            Place::Local(_) | Place::Length { .. } => unreachable!("only fields and elements need this"),
        }
    }

    /// A number of elements, plus those whose room the length takes, as an integer that is as wide as an address.
    fn after_length(&mut self, element: Ty, count: Node) -> Node {
        let mode = self.b.declarations().data_layout().index_mode();
        let count = self.b.resize(count, mode, Sign::Unsigned);
        let header = self.b.int(mode, if element == Ty::BOOLEAN { 4 } else { 1 });
        self.b.add(count, header)
    }

    pub(super) fn new_array(&mut self, element: Ty, length: Node) -> Node {
        let zero = self.int(0);
        self.require(length, Relation::SGE, zero, "NegativeArraySizeException");
        let types = self.b.declarations().types();
        let word = types.data_layout().of(Mode::Ptr).expect("an address has a layout");
        let count = self.after_length(element, length);
        let array = self.b.alloc(Storage::heap(types.of_mode(element.mode()), word.align), count);
        self.or_throw(array, OUT_OF_MEMORY);
        self.b.store_value(array, length);
        array
    }
}
