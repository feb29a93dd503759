//! A front end for a subset of Java, written against Firth's public API.
//!
//! [`translate`] parses a file, declares its classes and their members, and then builds one graph for each
//! method, checking types as it goes.

mod declarations;
mod generate;
mod lexer;
mod parser;
mod syntax;

use std::ops::Range;

use firth::irgraph::{ReadError, Target};
use firth::prelude::Program;

use crate::declarations::Classes;
use crate::lexer::Token;

/// The classes that every program has.
const LIBRARY: &str = "
    class Object {}
    class Throwable {}
    class Error extends Throwable {}
    class OutOfMemoryError extends Error {}
    class Exception extends Throwable {}
    class RuntimeException extends Exception {}
    class ArithmeticException extends RuntimeException {}
    class ArrayIndexOutOfBoundsException extends RuntimeException {}
    class ClassCastException extends RuntimeException {}
    class NegativeArraySizeException extends RuntimeException {}
    class NullPointerException extends RuntimeException {}
    class String {}";

/// What is wrong with the source, and at which bytes.
#[derive(Debug)]
struct Mistake {
    span: Range<usize>,
    cause: String,
}

type Result<T> = std::result::Result<T, Mistake>;

/// The program in `source` for a target, with a C `main` that runs it, or its first error. `file` names it in errors.
pub fn translate(file: &str, source: &str, target: Target) -> std::result::Result<Program, ReadError> {
    build(source, target).map_err(|mistake| ReadError::new(file, source, mistake.span, mistake.cause))
}

fn build(source: &str, target: Target) -> Result<Program> {
    let tokens = lexer::tokens(source)?;
    let literals = tokens.iter().filter(|(token, _)| *token == Token::Text);
    let literals: Vec<&str> = literals.map(|(_, word)| word.text.trim_matches('"')).collect();
    let mut syntax = lexer::tokens(LIBRARY).and_then(parser::parse).expect("the library is valid");
    syntax.extend(parser::parse(tokens)?);
    let mut program = Program::new(target);
    let classes = Classes::declare(&mut program, &syntax)?;
    generate::define(&mut program, &classes, &literals)?;
    Ok(program)
}
