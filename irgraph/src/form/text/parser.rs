//! Parsing the lines of a `.fir` file.

use super::lexer::{Token, Tokens};
use crate::form::model::{Document, StoredGraph, StoredNode, check_version};
use crate::form::term::{Kind, Result, Sigil, Term, fail};

pub fn parse(text: &str) -> Result<Document> {
    let mut tokens = Tokens::new(text);
    tokens.skip_empty_lines();
    if !tokens.eat("firth") {
        return fail(
            tokens.at(),
            "this is not a Firth program: it does not begin with `firth` and a version",
        );
    }
    let version = check_version(&tokens.term()?)?;
    tokens.end_line()?;
    let mut document = Document { version, ..Document::default() };
    while tokens.token() != Token::End {
        match tokens.text() {
            "type" => document.types.push(tokens.declaration(Sigil::Type)?.1),
            "function" | "global" | "alias" | "field" | "method" => {
                let (name, record) = tokens.declaration(Sigil::Entity)?;
                document.entities.push(record);
                if tokens.eat("{") {
                    document.graphs.push(tokens.graph(name)?);
                }
            }
            "operation" => document.operations.push(tokens.custom_operation()?),
            _ if tokens.token() == Token::Word => document.header.push(tokens.term()?),
            _ => return tokens.expected("a declaration"),
        }
        tokens.end_line()?;
    }
    Ok(document)
}

impl Tokens<'_> {
    fn word(&mut self, what: &str) -> Result<Term> {
        match (self.at(), self.token()) {
            (at, Token::Word) => Ok(Term { at, kind: Kind::Word(self.advance().to_owned().into()) }),
            _ => self.expected(what),
        }
    }

    /// One or more terms with commas between them.
    fn terms(&mut self) -> Result<Vec<Term>> {
        let mut terms = vec![self.term()?];
        while self.eat(",") {
            terms.push(self.term()?);
        }
        Ok(terms)
    }

    fn term_after(&mut self, mark: &str) -> Result<Option<Term>> {
        self.eat(mark).then(|| self.term()).transpose()
    }

    /// `KIND NAME: TYPE, FIELDS`, as its name and its record.
    fn declaration(&mut self, sigil: Sigil) -> Result<(Term, Term)> {
        let (at, kind) = (self.at(), self.word("a declaration")?);
        let name = self.reference(sigil)?;
        self.expect(":")?;
        let mut fields = self.terms()?;
        fields[0] = Term::tagged("type", fields[0].clone());
        fields.push(Term::tagged("name", name.clone()));
        fields.extend((sigil == Sigil::Entity).then(|| Term::tagged("kind", kind)));
        Ok((name, Term { at, kind: Kind::Record(fields) }))
    }

    fn graph(&mut self, function: Term) -> Result<StoredGraph> {
        self.end_line()?;
        let at = self.at();
        let (mut fields, mut nodes, mut heading) = (Vec::new(), Vec::new(), None);
        while !self.eat("}") {
            match self.text() {
                "graph" => {
                    self.advance();
                    fields.extend(self.terms()?);
                }
                "block" => {
                    heading = Some(nodes.len());
                    nodes.push(self.block()?);
                }
                _ if heading.is_none() => return self.expected("`block`"),
                _ => self.node(heading, &mut nodes)?,
            }
            self.end_line()?;
        }
        Ok(StoredGraph { function, fields: Term { at, kind: Kind::Record(fields) }, nodes })
    }

    /// `operation NAME (MODES), FIELDS {`, and the nodes of the meaning.
    fn custom_operation(&mut self) -> Result<StoredGraph> {
        self.expect("operation")?;
        if self.token() != Token::String {
            return self.expected("the operation's name in quotes");
        }
        let (at, name) = (self.at(), self.term()?);
        self.expect("(")?;
        let operands = Term { at, kind: Kind::List(self.until(")", Self::term)?) };
        let mut fields = if self.eat(",") { self.terms()? } else { Vec::new() };
        fields.push(Term::tagged("operands", operands));
        self.expect("{")?;
        self.end_line()?;
        let mut nodes = Vec::new();
        while !self.eat("}") {
            self.node(None, &mut nodes)?;
            self.end_line()?;
        }
        Ok(StoredGraph { function: name, fields: Term { at, kind: Kind::Record(fields) }, nodes })
    }

    /// `block LABEL <- EDGES as NAME at LOCATION`.
    fn block(&mut self) -> Result<StoredNode> {
        let op = Term { at: self.at(), ..Term::word("Block") };
        self.expect("block")?;
        let label = self.reference(Sigil::Node)?;
        let inputs = if self.eat("<-") { self.terms()? } else { Vec::new() };
        let name = self.term_after("as")?;
        let location = self.term_after("at")?;
        Ok(StoredNode { label, op, mode: None, block: None, heading: None, inputs, name, location })
    }

    /// `LABEL (RESULTS): MODE = OP(ATTRIBUTE) INPUTS in BLOCK as NAME at LOCATION`. Adds the node and its `Proj`s.
    fn node(&mut self, heading: Option<usize>, nodes: &mut Vec<StoredNode>) -> Result<()> {
        let (at, has_left_side) = (self.at(), self.token() == Token::Reference || self.text() == "(");
        // A `Proj` must refer to its tuple, and no name that a file spells without escapes has a line end in it.
        let unnamed = || Term { at, kind: Kind::Reference(Sigil::Node, format!("\n{at}").into()) };
        let label = if self.token() == Token::Reference { self.reference(Sigil::Node)? } else { unnamed() };
        let mut results = if self.eat("(") { self.until(")", Self::result)? } else { Vec::new() };
        let mode = self.term_after(":")?;
        if has_left_side {
            self.expect("=")?;
        }
        let op = self.operation()?;
        let has_inputs = self.token() == Token::Reference || self.value_follows();
        let inputs = if has_inputs { self.terms()? } else { Vec::new() };
        let block = self.term_after("in")?;
        let name = self.term_after("as")?;
        let location = self.term_after("at")?;
        for result in &mut results {
            (result.heading, result.block, result.inputs) = (heading, block.clone(), vec![label.clone()]);
            result.location = result.location.take().or_else(|| location.clone());
        }
        nodes.push(StoredNode { label, op, mode, block, heading, inputs, name, location });
        nodes.extend(results);
        Ok(())
    }

    /// `OUTPUT LABEL: MODE as NAME at LOCATION`, as a `Proj` that does not know its tuple yet.
    fn result(&mut self) -> Result<StoredNode> {
        let op = Term::tagged("Proj", self.term()?);
        let label = self.reference(Sigil::Node)?;
        let mode = self.term_after(":")?;
        let name = self.term_after("as")?;
        let location = self.term_after("at")?;
        Ok(StoredNode { label, op, mode, block: None, heading: None, inputs: Vec::new(), name, location })
    }

    fn operation(&mut self) -> Result<Term> {
        let name = self.text().to_owned();
        let mut op = self.word("an operation")?;
        if self.text() == "(" {
            op.kind = Term::tagged(name, self.term()?).kind;
        }
        Ok(op)
    }
}
