//! Splitting the source into tokens.

use logos::Logos;

use crate::Result;
use crate::syntax::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\f\u{feff}]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Token {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    /// Any kind of Java number. The parser refuses all but decimal integers.
    #[regex("[0-9][A-Za-z0-9_.]*")]
    Number,
    #[regex(r#""[^"\\\r\n]*""#)]
    Text,
    /// A keyword, an operator or punctuation, which the parser tells apart by spelling.
    #[regex(r"[-+*/%<>=!]=?|&&|\|\||\+\+|--|[.,;(){}\[\]]")]
    Fixed,
    End,
}

/// All of Java's, so that none is taken for a name.
const KEYWORDS: &str = "_ abstract assert boolean break byte case catch char class const continue default do \
    double else enum extends false final finally float for goto if implements import instanceof int interface \
    long native new null package private protected public return short static strictfp super switch \
    synchronized this throw throws transient true try void volatile while";

/// The tokens of `source`. The last is [`Token::End`].
pub fn tokens(source: &str) -> Result<Vec<(Token, Word<'_>)>> {
    let mut tokens = Vec::new();
    for (token, span) in Token::lexer(source).spanned() {
        let word = Word { at: span.start, text: &source[span] };
        let token = match token {
            Ok(Token::Name) if KEYWORDS.split(' ').any(|keyword| keyword == word.text) => Token::Fixed,
            Ok(token) => token,
            Err(()) if word.text.starts_with('"') => {
                return word.fail("a string must end on its line, and cannot have escapes");
            }
            Err(()) => return word.fail(format!("`{}` is not part of MiniJava", word.text)),
        };
        tokens.push((token, word));
    }
    tokens.push((Token::End, Word { at: source.trim_end().len(), text: "" }));
    Ok(tokens)
}
