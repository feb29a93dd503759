//! The functions of the C library that passes know.

macro_rules! library_functions {
    ($($variant:ident $name:literal)*) => {
        /// A function of the C library whose work passes know, so that they may put other code in place of a call.
        ///
        /// The validator really runs these and their checking forms, such as `__memcpy_chk`, where it makes up the
        /// answers of any other callee. So each must be in the interpreter's library.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum LibraryFunction {
            $(#[doc = concat!("C's `", $name, "`.")] $variant,)*
        }

        impl LibraryFunction {
            /// The function of this name. A program may also give the name to a function of its own.
            ///
            /// ```
            /// use firth_irgraph::LibraryFunction;
            ///
            /// assert_eq!(LibraryFunction::named(b"strlen"), Some(LibraryFunction::Strlen));
            /// assert_eq!(LibraryFunction::named(b"main"), None);
            /// ```
            pub fn named(name: &[u8]) -> Option<Self> {
                match str::from_utf8(name).ok()? {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

library_functions! {
    Bcmp "bcmp"  Memchr "memchr"  Memcmp "memcmp"
    Memcpy "memcpy"  Memmove "memmove"  Mempcpy "mempcpy"  Memset "memset"
    Strchr "strchr"  Strcmp "strcmp"  Strlen "strlen"  Strncmp "strncmp"
    Stpcpy "stpcpy"  Stpncpy "stpncpy"  Strcat "strcat"  Strcpy "strcpy"  Strncat "strncat"  Strncpy "strncpy"
    Snprintf "snprintf"  Sprintf "sprintf"  Vsnprintf "vsnprintf"  Vsprintf "vsprintf"
    Sqrt "sqrt"  Sqrtf "sqrtf"
}
