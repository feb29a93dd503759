//! Translation validation: whether what a pass made of a function refines what that function was.
//!
//! Each change gets the first [`Verdict`] that one of these steps gives.
//!
//! 1. A few runs of both versions in the interpreter, on made-up arguments and memory, look for a difference.
//! 2. A proof for all inputs and any number of iterations is attempted, with a solver for what the pass has changed.
//! 3. Many more runs look for a difference, beginning where the solver suspects one.
//!
//! ```
//! use firth_irgraph::Program;
//! use firth_validate::{Options, Validator, Verdict};
//!
//! let halving = |shift: &str| {
//!     let text = format!(
//!         "firth 2
//!          function @half: fn(i32) -> i32 {{
//!          block %entry
//!            (memory %memory, value 0 %x: i32) = Start
//!            %half: i32 = {shift} %x, i32 1
//!            Return %memory, %half
//!          }}"
//!     );
//!     Program::from_text("half.fir", &text)
//! };
//! let report = Validator::new(Options::default()).compare(&halving("AShr")?, &halving("LShr")?);
//! assert_eq!(report.records[0].verdict, Verdict::Refuted);
//! # Ok::<(), firth_irgraph::ReadError>(())
//! ```

mod blame;
mod change;
mod options;
mod pipeline;
mod proof;
mod report;
mod smt;
mod testing;
mod validator;

use self::change::{Change, Reach, Version};
pub use self::options::Options;
pub use self::report::{Record, Report, Verdict};
pub use self::validator::{Progress, Validator};
