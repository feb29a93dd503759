//! The syntax tree, which borrows its names from the source.

use crate::{Mistake, Result};

/// A token's text, and its offset in the source.
#[derive(Clone, Copy)]
pub struct Word<'s> {
    pub text: &'s str,
    pub at: usize,
}

impl Word<'_> {
    /// An error that points at this word.
    pub fn fail<T>(self, cause: impl Into<String>) -> Result<T> {
        Err(Mistake { span: self.at..self.at + self.text.len(), cause: cause.into() })
    }
}

/// A type as it is written: a name, and so many pairs of brackets.
#[derive(Clone, Copy)]
pub struct TypeName<'s> {
    pub base: Word<'s>,
    pub rank: usize,
}

/// A field, method, parameter or local variable, with its type or that of its result.
#[derive(Clone, Copy)]
pub struct Binding<'s> {
    pub ty: TypeName<'s>,
    pub name: Word<'s>,
}

pub struct Class<'s> {
    pub name: Word<'s>,
    pub parent: Option<Word<'s>>,
    pub fields: Vec<Binding<'s>>,
    /// Exactly one is the constructor, and its body begins by calling the parent's.
    pub methods: Vec<Method<'s>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MethodKind {
    Static,
    Virtual,
    Constructor,
}

pub struct Method<'s> {
    pub kind: MethodKind,
    pub head: Binding<'s>,
    pub parameters: Vec<Binding<'s>>,
    pub body: Vec<Statement<'s>>,
}

/// A piece of syntax, with the word that errors in it point at: its keyword, operator or name.
pub struct Located<'s, T> {
    pub word: Word<'s>,
    pub kind: Box<T>,
}

impl<'s, T> Located<'s, T> {
    pub fn new(word: Word<'s>, kind: T) -> Self {
        Self { word, kind: Box::new(kind) }
    }
}

pub type Statement<'s> = Located<'s, Action<'s>>;
pub type Expression<'s> = Located<'s, Term<'s>>;

pub enum Action<'s> {
    Block(Vec<Statement<'s>>),
    Declare(Binding<'s>, Expression<'s>),
    /// `=`, `+=`, `++` and the like. The last has an operand of 1.
    Assign(Expression<'s>, Expression<'s>),
    Evaluate(Expression<'s>),
    Super(Vec<Expression<'s>>),
    If(Expression<'s>, Statement<'s>, Option<Statement<'s>>),
    Loop {
        condition: Expression<'s>,
        step: Option<Statement<'s>>,
        body: Statement<'s>,
    },
    Break,
    Continue,
    Return(Option<Expression<'s>>),
    Throw(Expression<'s>),
    Try(Statement<'s>, Vec<(Binding<'s>, Statement<'s>)>),
    /// `print` or `println`.
    Print(Option<Expression<'s>>),
}

pub enum Term<'s> {
    Int(i32),
    Boolean(bool),
    Text(&'s str),
    Null,
    This,
    Super,
    Name,
    Field(Expression<'s>),
    Index(Expression<'s>, Expression<'s>),
    Call(Option<Expression<'s>>, Vec<Expression<'s>>),
    New(Vec<Expression<'s>>),
    NewArray(TypeName<'s>, Expression<'s>),
    Unary(Expression<'s>),
    Binary(Expression<'s>, Expression<'s>),
    InstanceOf(Expression<'s>, TypeName<'s>),
    Cast(TypeName<'s>, Expression<'s>),
}
