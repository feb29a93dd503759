//! The `.fir` and JSON forms.

mod by_hand;
mod random;
mod refusals;
mod round_trip;
mod serde_formats;
mod stored;
