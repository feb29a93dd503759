//! Proves rules with z3, at each combination of the chosen widths.
//!
//! One process takes all the instances of a rule, and is asked of each whether the rule can apply and whether
//! the result can then differ. Only for a yes is a second process asked for values. Arithmetic on floats is tested
//! instead, and so are the wide instances of a multiplication or a division that run out of time. Any other timeout is a
//! failure.

use std::fmt;
use std::time::Duration;

use firth_rules::{Operator, Rule, Widths, smt};
use rayon::prelude::*;

use super::expand::expand;
use super::instance::{Instance, RESULT_FAULTS, Specials, returned};
use super::interpret::Interpreted;
use super::solver::{SolverError, ask};
use super::{Plan, RuleSet, Search};

/// Up to this width the solver must finish a multiplication or a division.
const NARROW: u16 = 8;
/// How many choices of constants a test makes at each width, and how many of the other values for each.
const TESTED_CONSTANTS: usize = 200;
const TESTED_VALUES: usize = 100;

/// How thorough a proof is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProofOptions {
    /// The widths for integers that a rule leaves open, from 1 to 1024; any other is ignored. The default is
    /// 1, 2, 3, 7, 8, 16, 32, 33 and 64.
    pub widths: Vec<u16>,
    /// The solver's time for one rule at one combination of widths. The default is 60 seconds.
    pub timeout: Duration,
}

impl Default for ProofOptions {
    fn default() -> Self {
        Self { widths: vec![1, 2, 3, 7, 8, 16, 32, 33, 64], timeout: Duration::from_secs(60) }
    }
}

/// What became of a rule. It displays as a line of explanation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is right at every width that was asked for.
    Proved,
    /// It held on special values. The text says why it was not proved.
    Tested(String),
    /// It is wrong for the values in the text.
    Refuted(String),
    /// Nothing is known, for the reason in the text.
    Undecided(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved => f.write_str("proved"),
            Self::Tested(reason) => write!(f, "tested, not proved: {reason}"),
            Self::Refuted(values) => write!(f, "wrong; counterexample: {values}"),
            Self::Undecided(reason) => write!(f, "undecided: {reason}"),
        }
    }
}

impl RuleSet {
    /// A verdict for each of the [`names`](Self::names). It runs `z3` from the `PATH`, on the current rayon pool.
    ///
    /// ```
    /// use firth_transform::rules::{ProofOptions, RuleSet, Verdict};
    ///
    /// let rules = RuleSet::parse("mine.rules", "firth-rules 1\nright: x - -y => x + y\nwrong: x + 1 >s x => 1")?;
    /// let verdicts = rules.prove(&ProofOptions::default())?;
    /// assert!(matches!(verdicts[..], [Verdict::Proved, Verdict::Refuted(_)]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn prove(&self, options: &ProofOptions) -> Result<Vec<Verdict>, SolverError> {
        // People read a counterexample most easily in bytes.
        let mut widths = options.widths.clone();
        widths.retain(|bits| (1..=firth_irgraph::Mode::MAX_BITS).contains(bits));
        widths.sort_by_key(|&bits| (bits != 8, bits));
        let each = self.rules.par_iter().with_max_len(1);
        each.map(|entry| prove(entry, &entry.rule.instances(&widths), options.timeout)).collect()
    }
}

fn prove(entry: &Interpreted, instances: &[Widths], limit: Duration) -> Result<Verdict, SolverError> {
    let rule = &match expand(entry) {
        Ok(rule) => rule,
        Err(reason) => return Ok(test(entry, instances, reason)),
    };
    if !smt::is_encodable(rule) {
        return Ok(test(entry, instances, "it has arithmetic on floats".into()));
    }
    let limit = limit.as_millis().clamp(1, u32::MAX.into());
    let questions = instances.iter().map(|widths| {
        let smt::Problem { applies, differs, .. } = smt::encode(rule, widths);
        let cases = smt::cases(rule, widths);
        let whole = check(rule, 0, limit);
        let by_cases = check(rule, cases.len(), limit);
        format!("(push)\n{applies}{whole}{differs}{}{by_cases}(pop)\n", cases.concat())
    });
    let output = ask(&questions.collect::<String>())?;
    // Each instance has two answers: whether the rule can apply, and whether the result can then differ.
    let answers: Vec<&str> = output.lines().collect();
    if answers.len() != 2 * instances.len()
        || answers.iter().any(|line| !matches!(*line, "sat" | "unsat" | "unknown"))
    {
        return Err(SolverError::unexpected(
            answers.iter().find(|line| line.starts_with('(')).unwrap_or(&""),
        ));
    }
    let mut unfinished = Vec::new();
    let mut has_applied = false;
    for (widths, &[applies, differs]) in instances.iter().zip(answers.as_chunks().0) {
        has_applied |= applies == "sat";
        let verdict = match differs {
            "unsat" => Some(Verdict::Proved),
            "sat" => refute(rule, widths, limit)?,
            _ => None,
        };
        match verdict {
            Some(Verdict::Proved) => {}
            Some(refuted) => return Ok(refuted),
            None => unfinished.push(*widths),
        }
    }
    if !unfinished.is_empty() {
        return Ok(after_timeouts(entry, rule, &unfinished));
    }
    Ok(if has_applied { Verdict::Proved } else { never_applies() })
}

/// The question whether there is a model, after taking so many lists of cases apart.
fn check(rule: &Rule, splits: usize, limit: u128) -> String {
    if rule.has_floats() {
        return format!("(check-sat-using (try-for qffpbv {limit}))\n");
    }
    let splitting = "(or-else split-clause skip) solve-eqs simplify ".repeat(splits);
    // Normalising sums and products settles most rules before any bit is looked at.
    let solving = "propagate-values solve-eqs (using-params simplify :som true) bit-blast sat";
    format!("(check-sat-using (try-for (then simplify {splitting}{solving}) {limit}))\n")
}

fn never_applies() -> Verdict {
    Verdict::Undecided("it was not found to apply at any of the widths".into())
}

/// Asks again, about every choice of unspecified bits and for values. There is no verdict if time runs out.
fn refute(rule: &Rule, widths: &Widths, limit: u128) -> Result<Option<Verdict>, SolverError> {
    let smt::Problem { applies, differs, always_differs, faults } = smt::encode(rule, widths);
    let mut shown: Vec<_> = rule.named_terms().map(|(name, id)| (format!("{name} ="), id)).collect();
    shown.extend([("the pattern gives".into(), rule.root), ("but the result gives".into(), rule.result)]);
    let requests: String = shown.iter().map(|(_, id)| format!("(eval t{id} :completion true)\n")).collect();
    let output = ask(&format!(
        "(set-option :timeout {limit})\n{applies}{differs}{always_differs}(check-sat)\n{requests}(eval {faults} :completion true)\n"
    ))?;
    match output.lines().collect::<Vec<_>>().split_first() {
        Some((&"unsat", _)) => Ok(Some(Verdict::Proved)),
        Some((&"unknown", _)) => Ok(None),
        Some((&"sat", [values @ .., faults])) if values.len() == shown.len() => {
            let each = shown.iter().zip(values);
            let mut parts: Vec<String> = each
                .map(|((label, id), value)| {
                    format!("{label} {}", smt::show(value, rule.terms[*id].sort, widths))
                })
                .collect();
            if *faults == "true" {
                parts.pop();
                parts.push(format!("but {RESULT_FAULTS}"));
            }
            Ok(Some(Verdict::Refuted(parts.join(", "))))
        }
        _ => Err(SolverError::unexpected(&output)),
    }
}

/// The verdict on a rule that was proved but for these instances. Only wide multiplications and divisions may fall
/// back on tests.
fn after_timeouts(entry: &Interpreted, expanded: &Rule, unfinished: &[Widths]) -> Verdict {
    let values = expanded.pattern().iter().filter(|term| !term.sort.is_relation());
    let widest = |widths: &Widths| values.clone().map(|term| widths.of(term.sort)).max();
    let narrowest_unfinished = unfinished.iter().filter_map(widest).min().unwrap_or(0);
    let reason = format!("the solver ran out of time at {narrowest_unfinished} bits");
    let is_hard = |operator: Operator| operator == Operator::Mul || operator.is_division();
    let is_wide_and_hard =
        |widths: &Widths| expanded.terms.iter().any(|term| term.is(is_hard) && widths.of(term.sort) > NARROW);
    if unfinished.iter().all(is_wide_and_hard) {
        test(entry, unfinished, reason)
    } else {
        Verdict::Undecided(reason)
    }
}

/// Tries a rule on special values. `reason` says why it is not proved instead.
fn test(entry: &Interpreted, instances: &[Widths], reason: String) -> Verdict {
    let mut specials = Specials(0);
    let mut plan = Plan::default();
    let mut has_applied = false;
    for widths in instances.iter().flat_map(|widths| [widths; TESTED_CONSTANTS]) {
        let mut instance = Instance::new(entry, widths, &mut specials);
        let root = returned(&instance.graph);
        let index_mode = instance.target.data_layout().index_mode();
        let mut search = Search::new(&instance.graph, instance.target.description(), index_mode, &mut plan);
        if entry.applies(&mut search, root) {
            has_applied = true;
            // Folding relies on the laws of users' operations, which may be just what is in question.
            instance.graph.set_folding(false);
            let result = plan.build(&mut instance.graph, root).unwrap_or(root);
            instance.graph.replace(root, result);
            if let Some(values) = instance.counterexample(TESTED_VALUES, &mut specials) {
                return Verdict::Refuted(values);
            }
        }
    }
    if has_applied { Verdict::Tested(reason) } else { never_applies() }
}
