//! Types. Every pointer type, `ptr` or `T*`, is the one untyped pointer.

use firth_irgraph::{Layout, Mode, Signature, Type, TypeKind, Types};

use super::{CommonWord, Kind, Parser, Result, Token, error};

/// The types of nearly all values, looked up once so that threads need not ask the shared table.
pub(crate) struct CommonTypes {
    pub(crate) pointer: Type,
    pub(crate) index: Type,
    /// In the order of [`COMMON_MODES`].
    named: [Type; COMMON_MODES.len()],
}

/// The modes of the types that the first [`CommonWord`]s name, in their order.
const COMMON_MODES: [Mode; 8] =
    [Mode::Ptr, Mode::I1, Mode::I8, Mode::I16, Mode::I32, Mode::I64, Mode::F32, Mode::F64];

impl CommonTypes {
    pub(crate) fn new(types: &Types) -> Self {
        Self {
            pointer: types.pointer(),
            index: types.of_mode(types.data_layout().index_mode()),
            named: COMMON_MODES.map(|mode| types.of_mode(mode)),
        }
    }

    #[inline]
    fn named(&self, token: Token) -> Option<(Type, Mode)> {
        let position = token.common? as usize;
        Some((*self.named.get(position)?, COMMON_MODES[position]))
    }
}

impl<'a> Parser<'a> {
    /// Takes a common type, if one comes next and is not the beginning of another.
    #[inline]
    fn common_type(&mut self) -> Option<(Type, Mode)> {
        let found = self.scope.common.named(self.peek())?;
        let after = self.ahead(1);
        if matches!(after.kind, Kind::Star | Kind::OpenParen) || after.common == Some(CommonWord::AddrSpace) {
            return None;
        }
        self.position += 1;
        Some(found)
    }

    /// Any type but `void`.
    pub(crate) fn ty(&mut self) -> Result<Type> {
        if let Some((ty, _)) = self.common_type() {
            return Ok(ty);
        }
        let start = self.peek();
        self.type_or_void()?.ok_or_else(|| error(start, "`void` is not the type of a value"))
    }

    pub(crate) fn type_or_void(&mut self) -> Result<Option<Type>> {
        let mut ty = self.base_type()?;
        loop {
            ty = Some(match self.peek().kind {
                Kind::Star => {
                    self.advance();
                    self.scope.common.pointer
                }
                Kind::OpenParen => self.function_type(ty)?,
                _ if self.peek().common == Some(CommonWord::AddrSpace) => {
                    return Err(self.unsupported(self.peek()));
                }
                _ => return Ok(ty),
            });
        }
    }

    fn base_type(&mut self) -> Result<Option<Type>> {
        let (start, word) = (self.peek(), self.word());
        if let Some((ty, _)) = self.scope.common.named(start) {
            self.advance();
            return Ok(Some(ty));
        }
        let kind = match (start.kind, word) {
            (Kind::Local, _) => {
                let ty = self.scope.named_types.get(&self.name(start));
                self.advance();
                return ty.map(|&ty| Some(ty)).ok_or_else(|| self.blame(start, "is not a defined type"));
            }
            (Kind::OpenBrace | Kind::OpenAngle | Kind::OpenBracket, _) => self.compound_type()?,
            (_, "half" | "x86_fp80" | "fp128") => {
                self.advance();
                match word {
                    "half" => TypeKind::F16,
                    "x86_fp80" => TypeKind::F80,
                    _ => TypeKind::F128,
                }
            }
            (_, "void") => {
                self.advance();
                return Ok(None);
            }
            _ => {
                let bits = integer_width(word).ok_or_else(|| self.expected("a type"))?;
                self.advance();
                TypeKind::Int(bits)
            }
        };
        self.intern(start, kind).map(Some)
    }

    pub(crate) fn intern(&self, at: Token, kind: TypeKind) -> Result<Type> {
        self.types().intern(kind).map_err(|cause| error(at, cause.to_string()))
    }

    /// A struct, array or vector type.
    pub(crate) fn compound_type(&mut self) -> Result<TypeKind> {
        match self.advance().kind {
            Kind::OpenBrace => Ok(TypeKind::Struct(self.list(Kind::CloseBrace, Self::ty)?)),
            Kind::OpenAngle if self.eat(Kind::OpenBrace) => {
                let fields = self.list(Kind::CloseBrace, Self::ty)?;
                self.expect(Kind::CloseAngle)?;
                Ok(TypeKind::PackedStruct(fields))
            }
            Kind::OpenAngle if self.word() == "vscale" => Err(self.unsupported(self.peek())),
            Kind::OpenAngle => {
                let count = self.peek();
                let lanes = u16::try_from(self.integer::<u64>()?)
                    .map_err(|_| error(count, format!("a vector has at most {} lanes", u16::MAX)))?;
                Ok(TypeKind::Vector(self.element_type(Kind::CloseAngle)?, lanes))
            }
            _ => {
                let length = self.integer()?;
                Ok(TypeKind::Array(self.element_type(Kind::CloseBracket)?, length))
            }
        }
    }

    fn element_type(&mut self, close: Kind) -> Result<Type> {
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close)?;
        Ok(element)
    }

    fn function_type(&mut self, result: Option<Type>) -> Result<Type> {
        let open = self.advance();
        if result.is_some_and(|result| self.types().signature(result).is_some()) {
            return Err(error(open, "a function cannot return a function"));
        }
        let (parameters, variadic) = self.parameter_list(Self::ty)?;
        let signature = Signature::new(parameters, result);
        Ok(self.types().function(if variadic { signature.variadic() } else { signature }))
    }

    /// Parameters up to the closing parenthesis, and whether `...` follows them.
    pub(crate) fn parameter_list<T>(
        &mut self,
        mut parameter: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<(Vec<T>, bool)> {
        let mut variadic = false;
        let parameters = self.list(Kind::CloseParen, |p| {
            if variadic {
                return Err(error(p.peek(), "nothing may follow `...`"));
            }
            variadic = p.eat(Kind::Ellipsis);
            (!variadic).then(|| parameter(p)).transpose()
        })?;
        Ok((parameters.into_iter().flatten().collect(), variadic))
    }

    /// A type that has a size.
    pub(crate) fn sized_type(&mut self) -> Result<(Type, &'a Layout)> {
        let start = self.peek();
        let ty = self.ty()?;
        Ok((ty, self.layout(start, ty)?))
    }

    pub(crate) fn layout(&self, at: Token, ty: Type) -> Result<&'a Layout> {
        self.types().layout(ty).ok_or_else(|| error(at, "the type has no size"))
    }

    /// A type that a value can have, with its mode.
    #[inline]
    pub(crate) fn value_type(&mut self) -> Result<(Type, Mode)> {
        self.common_type().map_or_else(|| self.uncommon_value_type(), Ok)
    }

    #[inline(never)]
    fn uncommon_value_type(&mut self) -> Result<(Type, Mode)> {
        let start = self.peek();
        let ty = self.ty()?;
        Ok((ty, self.mode(start, ty)?))
    }

    #[inline]
    pub(crate) fn mode(&self, at: Token, ty: Type) -> Result<Mode> {
        let mode = self.types().mode(ty).ok_or_else(|| error(at, "the type has no size"))?;
        self.types().check_value_size(mode).map_err(|cause| error(at, cause.to_string()))?;
        Ok(mode)
    }

    /// A mode as LLVM spells it, for messages.
    pub(crate) fn describe(&self, mode: Mode) -> String {
        match mode {
            Mode::F16 => "half".into(),
            Mode::F80 => "x86_fp80".into(),
            Mode::F128 => "fp128".into(),
            Mode::F32 => "float".into(),
            Mode::F64 => "double".into(),
            Mode::Vector(vector) => format!("<{} x {}>", vector.lanes(), self.describe(vector.lane())),
            Mode::Aggregate(ty) => match (self.types().name(ty), self.types().element_count(ty)) {
                (Some(name), _) => format!("%{name}"),
                (None, count) => format!("an aggregate of {count} elements"),
            },
            _ => mode.to_string(),
        }
    }
}

/// The width of a type such as `i24`, saturated.
fn integer_width(word: &str) -> Option<u16> {
    let digits = word.strip_prefix('i').filter(|digits| !digits.is_empty())?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().unwrap_or(u16::MAX))
}
