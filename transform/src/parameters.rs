//! The tuned numbers of a pass, each declared once.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Declares a struct of parameters. Each has a doc, a name, a type, a default and, if it needs one, a range.
///
/// The struct gets public fields, `Clone`, `Copy`, `Debug`, `PartialEq`, `Default`, a setter with the name of each field,
/// and [`Parameters`](crate::Parameters). [`Pass::with_parameters`](crate::Pass::with_parameters) and
/// [`Pass::tunable`](crate::Pass::tunable) give it to a pass.
///
/// ```
/// use firth_transform::Parameters;
///
/// firth_transform::parameters! {
///     /// What `my-sinking` may do.
///     pub struct Sinking {
///         /// The most nodes that move together.
///         max_nodes: u32 = 8, within 1..=1000;
///         /// Whether loads move too.
///         loads: bool = false;
///     }
/// }
///
/// let mut sinking = Sinking::default().max_nodes(20);
/// sinking.set("loads", "true")?;
/// assert_eq!((sinking.max_nodes, sinking.loads), (20, true));
/// let error = sinking.set("max_nodes", "0").unwrap_err();
/// assert_eq!(error.to_string(), "`max_nodes` takes a whole number from 1 to 1000, not `0`");
/// # Ok::<(), firth_transform::ParameterError>(())
/// ```
#[macro_export]
macro_rules! parameters {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $doc:literal])+ $field:ident: $type:ty = $default:expr $(, within $range:expr)?;)+
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        $visibility struct $name {
            $($(#[doc = $doc])+ pub $field: $type,)+
        }

        impl ::std::default::Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }

        // Most passes are tuned by name, and never call their setters.
        #[allow(dead_code)]
        impl $name {
            $(
                #[doc = concat!("The same parameters, with this value of `", stringify!($field), "`.")]
                #[must_use]
                pub fn $field(mut self, value: $type) -> Self {
                    self.$field = value;
                    self
                }
            )+
        }

        impl $crate::Parameters for $name {
            fn list(&self) -> ::std::vec::Vec<$crate::Parameter> {
                let defaults = <Self as ::std::default::Default>::default();
                ::std::vec![$(
                    $crate::Parameter::new(
                        stringify!($field),
                        concat!($($doc),+),
                        &self.$field,
                        &defaults.$field,
                        $crate::parameters!(@range $($range)?),
                    ),
                )+]
            }

            fn set(&mut self, name: &str, value: &str) -> ::std::result::Result<(), $crate::ParameterError> {
                let parameters = $crate::Parameters::list(self);
                let parameter = $crate::Parameter::find(&parameters, name)?;
                $(
                    if parameter.name() == stringify!($field) {
                        self.$field = parameter.parse(value, $crate::parameters!(@range $($range)?))?;
                    }
                )+
                ::std::result::Result::Ok(())
            }

            // Each pass is checked as it is made, so only a value that will be refused is turned into text.
            fn check(&self) -> ::std::result::Result<(), $crate::ParameterError> {
                let mut scratch = *self;
                $(
                    if !$crate::ParameterType::is_within(&self.$field, $crate::parameters!(@range $($range)?)) {
                        let value = ::std::string::ToString::to_string(&self.$field);
                        $crate::Parameters::set(&mut scratch, stringify!($field), &value)?;
                    }
                )+
                ::std::result::Result::Ok(())
            }
        }
    };
    (@range) => { ::std::option::Option::None };
    (@range $range:expr) => { ::std::option::Option::Some($range) };
}

/// Values that can be listed and set by name. [`parameters!`](crate::parameters) implements this, and `()` has none.
pub trait Parameters: Clone + Send + Sync + 'static {
    /// Each parameter with its present value, in the order of declaration.
    fn list(&self) -> Vec<Parameter>;

    /// Sets one from text. It refuses an unknown name and a value outside the range, and then changes nothing.
    fn set(&mut self, name: &str, value: &str) -> Result<(), ParameterError>;

    /// Whether each value is in its range, which a field that was assigned in Rust need not be.
    fn check(&self) -> Result<(), ParameterError> {
        let mut scratch = self.clone();
        self.list().iter().try_for_each(|parameter| scratch.set(parameter.name, &parameter.value))
    }
}

impl Parameters for () {
    fn list(&self) -> Vec<Parameter> {
        Vec::new()
    }

    fn set(&mut self, name: &str, _: &str) -> Result<(), ParameterError> {
        Parameter::find(&[], name).map(drop)
    }
}

/// A type that a parameter can have: `bool`, the integers, the floats, or an enum of your own.
///
/// `FromStr` must read what `Display` writes, and that text must have no comma or parenthesis.
pub trait ParameterType: FromStr + Display + PartialOrd {
    /// The values of the type, to follow "takes": "a whole number", "`early` or `late`".
    const VALUES: &'static str;

    /// The values that a parameter takes if it declares no range, unless it takes all.
    fn widest_range() -> Option<RangeInclusive<Self>> {
        None
    }

    /// Whether a parameter with this declared range, if any, takes the value.
    fn is_within(&self, range: Option<RangeInclusive<Self>>) -> bool {
        // NaN is in no range, and the infinities are outside the widest.
        range.or_else(Self::widest_range).is_none_or(|range| range.contains(self))
    }
}

impl ParameterType for bool {
    const VALUES: &'static str = "`true` or `false`";
}

macro_rules! numbers {
    ($values:literal: $($type:ty),+) => {$(
        impl ParameterType for $type {
            const VALUES: &'static str = $values;

            fn widest_range() -> Option<RangeInclusive<Self>> {
                Some(Self::MIN..=Self::MAX)
            }
        }
    )+};
}

numbers!("a whole number": u8, u16, u32, u64, usize, i8, i16, i32, i64);
numbers!("a finite number": f32, f64);

/// The description of one parameter, and its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    name: &'static str,
    doc: &'static str,
    type_name: &'static str,
    value: String,
    default: String,
    /// The least and the greatest value, if they were declared.
    range: Option<(String, String)>,
    /// What it takes, in words.
    takes: String,
}

impl Parameter {
    /// Describes a parameter. [`parameters!`](crate::parameters) calls this for each field.
    pub fn new<T: ParameterType>(
        name: &'static str,
        doc: &'static str,
        value: &T,
        default: &T,
        range: Option<RangeInclusive<T>>,
    ) -> Self {
        let range = range.map(|range| (range.start().to_string(), range.end().to_string()));
        let takes = match &range {
            Some((least, greatest)) => format!("{} from {least} to {greatest}", T::VALUES),
            None => T::VALUES.to_owned(),
        };
        let path = std::any::type_name::<T>();
        let type_name = path.rsplit("::").next().unwrap_or(path);
        Self { name, doc, type_name, value: value.to_string(), default: default.to_string(), range, takes }
    }

    /// The parameter with this name, in which hyphens may stand for underscores.
    pub fn find<'a>(parameters: &'a [Self], name: &str) -> Result<&'a Self, ParameterError> {
        let field = name.replace('-', "_");
        parameters.iter().find(|parameter| parameter.name == field).ok_or_else(|| ParameterError::Unknown {
            name: name.to_owned(),
            choices: parameters.iter().map(Self::name).collect(),
        })
    }

    /// Reads a value for this parameter, which has the type and the range that were given to [`new`](Self::new).
    pub fn parse<T: ParameterType>(
        &self,
        text: &str,
        range: Option<RangeInclusive<T>>,
    ) -> Result<T, ParameterError> {
        match text.parse::<T>() {
            Ok(value) if value.is_within(range) => Ok(value),
            _ if self.range.is_none() && T::widest_range().is_some() => {
                Err(self.refuse(text, format!("{} that fits `{}`", self.takes, self.type_name)))
            }
            _ => Err(self.refuse(text, self.takes.clone())),
        }
    }

    fn refuse(&self, value: &str, takes: String) -> ParameterError {
        ParameterError::Invalid { name: self.name, value: value.to_owned(), takes }
    }

    /// The name, which is that of its field.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it means, on one line.
    pub fn doc(&self) -> &'static str {
        self.doc.trim()
    }

    /// The name of its type in Rust.
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// Its present value.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// The value that was declared as its default.
    pub fn default(&self) -> &str {
        &self.default
    }

    /// The least and the greatest value, if a range was declared.
    pub fn range(&self) -> Option<(&str, &str)> {
        self.range.as_ref().map(|(least, greatest)| (least.as_str(), greatest.as_str()))
    }

    /// The values that it takes, in words, such as "a whole number from 1 to 8".
    pub fn takes(&self) -> &str {
        &self.takes
    }
}

/// `name=value`, as in a pipeline.
impl Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}

/// Why a parameter could not be set. The message gives the choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParameterError {
    /// No parameter has the name.
    #[error("there is no parameter `{name}`; {}", name_choices(choices))]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The names that there are.
        choices: Vec<&'static str>,
    },
    /// The value is of another type, or outside the range.
    #[error("`{name}` takes {takes}, not `{value}`")]
    Invalid {
        /// The parameter.
        name: &'static str,
        /// The text that was given.
        value: String,
        /// What it takes, in words.
        takes: String,
    },
}

fn name_choices(choices: &[&str]) -> String {
    match choices {
        [] => "it has none".to_owned(),
        [only] => format!("the only one is `{only}`"),
        _ => format!("the parameters are `{}`", choices.join("`, `")),
    }
}
