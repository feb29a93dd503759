//! The grammar of a global or an alias, and of a function up to its body.

use firth_irgraph::{
    Constant, Entity, EntityData, EntityKind, Global, Name, Parameter, Signature, TlsModel, Type, Visibility,
};

use super::Module;
use super::attributes::{FunctionAttributes, pragma_section};
use super::metadata::Metadata;
use crate::syntax::{Kind, Parser, Result, Token, error};
use crate::tables::keywords::{Calling, Keyword, convention, keyword};
use crate::tables::metadata::MetadataKind;
use crate::tables::{Row, Treatment};

/// What one item says of its entity.
pub(super) struct Header {
    pub(super) data: EntityData,
    /// The name of each parameter that has one.
    pub(super) parameters: Vec<Option<Token>>,
    pub(super) body: Option<Token>,
}

/// Reads an item that declares or defines the entity with this name.
pub(super) fn read(module: &Module, tokens: &[Token], name: Token) -> Result<Header> {
    // The entity gets its real type and kind later.
    let data = EntityData::new(module.scope.common.pointer, EntityKind::Global(Global::default()));
    let mut reader = Reader {
        p: Parser::new(&module.scope, tokens),
        metadata: &module.metadata,
        name,
        header: Header { data, parameters: Vec::new(), body: None },
    };
    if reader.p.at(Kind::Global) { reader.global_or_alias() } else { reader.function() }?;
    reader.p.expect(Kind::End)?;
    Ok(reader.header)
}

struct Reader<'a> {
    p: Parser<'a>,
    metadata: &'a Metadata<'a>,
    name: Token,
    header: Header,
}

impl Reader<'_> {
    /// Reads linkage, visibility and the like, and returns what they say that only a global has room for.
    fn keywords(&mut self) -> Result<Global> {
        let (data, mut global) = (&mut self.header.data, Global::default());
        let may_be_absent = self.p.word() == "extern_weak";
        while let Some(row) = keyword(self.p.word()) {
            let token = self.p.advance();
            match row.treatment {
                Treatment::Honoured(Keyword::Linkage(linkage)) => data.linkage = linkage,
                Treatment::Honoured(Keyword::Visibility(visibility)) => data.visibility = visibility,
                Treatment::Honoured(Keyword::DsoLocal) => data.dso_local = true,
                Treatment::Honoured(Keyword::UnnamedAddress) => data.unnamed_address = true,
                Treatment::Honoured(Keyword::ExternallyInitialised) => global.externally_initialised = true,
                Treatment::Honoured(Keyword::ThreadLocal) => {
                    global.thread_local = true;
                    if self.p.at(Kind::OpenParen) {
                        global.tls_model = self.p.in_parentheses(tls_model)?;
                    }
                }
                Treatment::Harmless => {}
                _ => return Err(self.p.refuse(token, row.note)),
            }
        }
        // LLVM does not print `dso_local` where it follows from the rest.
        data.dso_local |=
            data.linkage.is_local() || (data.visibility != Visibility::Default && !may_be_absent);
        Ok(global)
    }

    fn global_or_alias(&mut self) -> Result<()> {
        self.p.advance();
        self.p.expect(Kind::Equals)?;
        let is_definition = !matches!(self.p.word(), "external" | "extern_weak");
        let mut global = self.keywords()?;
        if self.p.eat_word("alias") {
            self.header.data.ty = self.p.ty()?;
            self.p.comma()?;
            self.header.data.kind = EntityKind::Alias(self.aliasee()?);
            return self.placements_after_commas();
        }
        global.read_only = self.p.eat_word("constant");
        if !global.read_only && !self.p.eat_word("global") {
            return Err(self.p.expected("`global`, `constant` or `alias`"));
        }
        self.header.data.ty = self.p.ty()?;
        if is_definition {
            global.initialiser = Some(self.p.constant(self.header.data.ty)?);
        }
        self.placements_after_commas()?;
        let by_pragma = pragma_section(&mut self.p, &global)?;
        let data = &mut self.header.data;
        data.section = data.section.take().or(by_pragma);
        data.kind = EntityKind::Global(global);
        Ok(())
    }

    /// LLVM leaves out the type of an aliasee that is an expression.
    fn aliasee(&mut self) -> Result<Constant> {
        let start = self.p.peek();
        let address = match self.p.untyped_constant()? {
            Some(expression) => expression,
            None => self.p.typed_constant()?,
        };
        match self.p.scope.program.constants().as_address(address) {
            Some(_) => Ok(address),
            None => Err(error(start, "an alias must be of an address within a function or global")),
        }
    }

    fn placements_after_commas(&mut self) -> Result<()> {
        while self.p.eat(Kind::Comma) {
            if let Some(Row { treatment: Treatment::Harmless, .. }) = keyword(self.p.word()) {
                self.p.advance();
            } else if !self.placement()? {
                return Err(self.p.unsupported(self.p.peek()));
            }
        }
        Ok(())
    }

    /// Takes a section, comdat, alignment or attachment, if one comes next.
    fn placement(&mut self) -> Result<bool> {
        let (p, data) = (&mut self.p, &mut self.header.data);
        if p.eat_word("section") {
            data.section = Some(p.string()?).filter(|section| section.as_bytes() != b"llvm.metadata");
        } else if p.eat_word("align") {
            data.align = Some(p.alignment()?);
        } else if p.eat_word("comdat") {
            let group =
                if p.at(Kind::OpenParen) { p.in_parentheses(|p| p.expect(Kind::Comdat))? } else { self.name };
            data.comdat = Some(Name::from(&*p.name(group)));
        } else if p.at(Kind::MetadataName) {
            if let Some((MetadataKind::Location, node)) = p.attachment()? {
                data.location = self.metadata.declaration(self.metadata.resolve(node)?);
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn function(&mut self) -> Result<()> {
        let is_definition = self.p.word() == "define";
        self.p.advance();
        // A declaration has its attachments here, and a definition before its body.
        while self.p.at(Kind::MetadataName) {
            self.p.attachment()?;
        }
        self.keywords()?;
        if is_definition {
            self.check_convention()?;
        }
        let mut signature = self.signature()?;
        self.header.data.unnamed_address = self.p.eat_word("unnamed_addr");
        self.p.eat_word("local_unnamed_addr");
        let FunctionAttributes { mut function, no_return, section, .. } =
            FunctionAttributes::read(&mut self.p, is_definition)?;
        signature.no_return = no_return;
        self.header.data.ty = self.p.types().function(signature);
        self.header.data.section = section;
        while self.placement()? {}
        if self.p.eat_word("personality") {
            function.personality = Some(self.personality()?);
        }
        while self.placement()? {}
        if self.p.at(Kind::Word) {
            return Err(self.p.unsupported(self.p.peek()));
        }
        self.header.data.kind = EntityKind::Function(function);
        if is_definition {
            self.header.body = Some(self.p.expect(Kind::Body)?);
        }
        Ok(())
    }

    /// A `coldcc` function becomes a C function, which is right only if all its callers are changed alike.
    fn check_convention(&self) -> Result<()> {
        let treatment = convention(self.p.word()).map(|row| row.treatment);
        if treatment == Some(Treatment::Honoured(Calling::Cold)) && !self.header.data.linkage.is_local() {
            return Err(self
                .p
                .blame(self.p.peek(), "is not supported on a function that other modules can call"));
        }
        Ok(())
    }

    /// Reads from the calling convention to the end of the parameters.
    fn signature(&mut self) -> Result<Signature> {
        let mut signature = Signature::default();
        signature.convention = self.p.convention()?;
        let passing = self.p.result_passing()?;
        signature.result = self.result_type()?.map(|ty| passing.of(ty));
        self.p.expect(Kind::Global)?;
        self.p.expect(Kind::OpenParen)?;
        let (parameters, variadic) = self.p.parameter_list(parameter)?;
        (signature.parameters, self.header.parameters) = parameters.into_iter().unzip();
        Ok(if variadic { signature.variadic() } else { signature })
    }

    fn result_type(&mut self) -> Result<Option<Type>> {
        let start = self.p.peek();
        let result = self.p.type_or_void()?;
        if let Some(ty) = result {
            self.p.mode(start, ty)?;
        }
        Ok(result)
    }

    fn personality(&mut self) -> Result<Entity> {
        let start = self.p.peek();
        let routine = self.p.typed_constant()?;
        self.p.scope.program.constants().as_entity(routine).ok_or_else(|| error(start, "expected a function"))
    }
}

/// A parameter, with its name if it has one.
fn parameter(p: &mut Parser) -> Result<(Parameter, Option<Token>)> {
    let passed = p.passed_type()?;
    let name = if p.at(Kind::Local) { Some(p.advance()) } else { None };
    Ok((passed.passing.of(passed.ty), name))
}

fn tls_model(p: &mut Parser) -> Result<TlsModel> {
    let model = match p.word() {
        "localdynamic" => TlsModel::LocalDynamic,
        "initialexec" => TlsModel::InitialExec,
        "localexec" => TlsModel::LocalExec,
        _ => return Err(p.expected("`localdynamic`, `initialexec` or `localexec`")),
    };
    p.advance();
    Ok(model)
}
