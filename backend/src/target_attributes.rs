//! Going through a function's target attributes and features, each of which a target must have a row for.

use std::sync::OnceLock;

use firth_irgraph::{Function, Name};

/// Why something cannot be honoured.
pub(crate) type Reason = &'static str;

pub(crate) const UNKNOWN: Reason = "Firth does not know it";

/// A target's rows. Each honours what it is given, knows that to be harmless, or refuses it.
pub(crate) trait Rows {
    fn apply_attribute(&mut self, name: &str, value: &str) -> Result<(), Reason>;

    /// The row for `+feature`.
    fn enable(&mut self, feature: &str) -> Result<(), Reason>;

    /// The row for `-feature`. Taking a feature away is harmless, unless Firth's code relies on it.
    fn disable(&mut self, feature: &str) -> Result<(), Reason>;
}

/// Remembers what the first list of attributes gave. Nearly all the functions of a program have the same.
pub(crate) struct Cache<S>(OnceLock<(Vec<(Name, Name)>, S)>);

impl<S> Default for Cache<S> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<S: Rows + Copy> Cache<S> {
    /// Applies the row for each of a function's attributes and features to `subtarget`, which must be the same each time.
    /// The error names the first that is refused.
    pub(crate) fn apply(&self, function: &Function, mut subtarget: S) -> Result<S, String> {
        if let Some((known, outcome)) = self.0.get()
            && *known == function.target_attributes
        {
            return Ok(*outcome);
        }
        apply_each(function, &mut subtarget)?;
        self.0.get_or_init(|| (function.target_attributes.clone(), subtarget));
        Ok(subtarget)
    }
}

fn apply_each(function: &Function, rows: &mut impl Rows) -> Result<(), String> {
    for (name, value) in &function.target_attributes {
        let name = String::from_utf8_lossy(name.as_bytes());
        let value = String::from_utf8_lossy(value.as_bytes());
        if name != "target-features" {
            let outcome = rows.apply_attribute(&name, &value);
            outcome
                .map_err(|reason| format!("the attribute {name:?}={value:?} is not supported: {reason}"))?;
            continue;
        }
        for feature in value.split(',').filter(|feature| !feature.is_empty()) {
            let outcome = match feature.split_at_checked(1) {
                Some(("+", name)) => rows.enable(name),
                Some(("-", name)) => rows.disable(name),
                _ => Err(UNKNOWN),
            };
            outcome.map_err(|reason| format!("the target feature {feature:?} is not supported: {reason}"))?;
        }
    }
    Ok(())
}

/// The row for `probe-stack` and `stack-probe-size`, which tells whether the stack is to be probed. Firth's probes are
/// close enough for any guard that is at least a page.
pub(crate) fn asks_for_probes(name: &str, value: &str, page: u32) -> Result<bool, Reason> {
    match (name, value) {
        ("probe-stack", "inline-asm") => Ok(true),
        ("probe-stack", _) => Err("Firth probes the stack only in line"),
        _ if value.parse().is_ok_and(|size: u32| size >= page) => Ok(false),
        _ => Err("Firth's probes need a guard of a whole page"),
    }
}
