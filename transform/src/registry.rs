//! The passes that can be named.

use crate::{LoweringOptions, Pass, lowerings, passes, program_lowerings};

/// How alike two names must be, from 0 to 1, for one to be suggested for the other. This admits a typo or two.
const MIN_SIMILARITY: f64 = 0.75;

/// The passes that a [`Pipeline`](crate::Pipeline) can name. The default has the built-in ones.
///
/// A built-in name stays for good. A later release may add names, list them in another order, and turn a graph
/// pass into a program pass or back.
///
/// ```
/// use firth_transform::{Pass, Registry};
///
/// let mut registry = Registry::default();
/// assert_eq!(registry.find("thread-jumps")?.name(), "thread-jumps");
/// assert!(registry.find("my-pass").is_err());
/// registry.register(Pass::from_fn("my-pass", "Changes nothing", |_, _| Ok(false)));
/// assert_eq!(registry.find("my-pass")?.description(), "Changes nothing");
/// # Ok::<(), firth_transform::UnknownPass>(())
/// ```
#[derive(Clone, Debug)]
pub struct Registry {
    passes: Vec<Pass>,
}

impl Default for Registry {
    fn default() -> Self {
        let lowerings = program_lowerings().into_iter().chain(lowerings(LoweringOptions::default()));
        Self { passes: passes::built_in().chain(lowerings).collect() }
    }
}

impl Registry {
    /// Adds a pass. It takes the place of any other of its name, also in the pipelines of the levels.
    pub fn register(&mut self, pass: Pass) {
        match self.passes.iter_mut().find(|known| known.name() == pass.name()) {
            Some(known) => *known = pass,
            None => self.passes.push(pass),
        }
    }

    /// Every pass, in the order of registration.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// Whether a pass has this as its own name.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.named(name).is_some()
    }

    /// The pass with this name, or else the one that has it as an [alias](passes::ALIASES).
    pub fn find(&self, name: &str) -> Result<&Pass, UnknownPass> {
        if let Some(pass) = self.named(name) {
            return Ok(pass);
        }
        let alias = passes::ALIASES.iter().find(|&&(alias, _)| alias == name);
        let pass = alias.and_then(|&(_, own_name)| self.named(own_name));
        pass.ok_or_else(|| UnknownPass { name: name.to_owned(), hint: self.hint(name) })
    }

    /// The other names under which [`find`](Self::find) gives the pass with this name.
    pub fn aliases(&self, name: &str) -> Vec<&'static str> {
        let listed = passes::ALIASES.iter().filter(|&&(_, own_name)| own_name == name);
        listed.map(|&(alias, _)| alias).filter(|alias| self.named(alias).is_none()).collect()
    }

    fn named(&self, name: &str) -> Option<&Pass> {
        self.passes.iter().find(|pass| pass.name() == name)
    }

    /// What to tell someone who has asked for a name that no pass has.
    fn hint(&self, unknown: &str) -> String {
        let names: Vec<&str> = self.passes.iter().map(Pass::name).collect();
        let mut near: Vec<&str> = names.iter().copied().filter(|name| is_near(unknown, name)).collect();
        if near.is_empty() {
            let aliases = passes::ALIASES.iter().map(|&(alias, _)| alias);
            near.extend(aliases.filter(|alias| is_near(unknown, alias)));
        }
        if near.is_empty() {
            format!("the passes are {}", names.join(", "))
        } else {
            format!("did you mean `{}`?", near.join("` or `"))
        }
    }
}

fn is_near(unknown: &str, known: &str) -> bool {
    strsim::jaro(unknown, known) > MIN_SIMILARITY || known.contains(unknown)
}

/// No pass has the name. The message lists those that are spelt much like it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no pass `{name}`; {hint}")]
pub struct UnknownPass {
    name: String,
    hint: String,
}
