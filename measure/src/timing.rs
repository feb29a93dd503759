//! Timing executables on this machine, and telling a difference from noise.
//!
//! A machine's speed drifts with its temperature and its other work. So the variants take turns: each round runs
//! every one of them once, and starts with the next one along. A drift then falls on all alike.
//!
//! Times have a long tail to the right, which is why nothing here uses a mean or assumes a bell curve.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use firth_corpus::PATIENCE;

use crate::behaviour::{Behaviour, standard_error};
use crate::error::{Cause, cause};
use crate::trial::SLOWEST;

/// However quick the baseline is, a variant gets so long before it counts as an endless loop.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);
/// Chance puts a normal variable so many standard deviations from its mean once in a hundred times. A table holds
/// many comparisons, so the usual once in twenty would often show a difference where there is none.
const SIGNIFICANT_DEVIATIONS: f64 = 2.576;
/// Merely moving code changes its time by about this share, and does so in the same way on every run.
const LAYOUT_NOISE: f64 = 0.01;

/// The times of the runs of one executable, in milliseconds and in the order of the rounds. There is at least one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Times(pub Vec<f64>);

impl Times {
    fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let position = share * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
        below + (above - below) * position.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Half of the interquartile range.
    pub fn spread(&self) -> f64 {
        (self.quantile(0.75) - self.quantile(0.25)) / 2.0
    }

    /// Whether these runs give no reason to think that the two differ in speed.
    pub fn is_within_noise_of(&self, other: &Self) -> bool {
        let is_small = (self.median() / other.median() - 1.0).abs() < LAYOUT_NOISE;
        is_small || self.deviations_from(other) < SIGNIFICANT_DEVIATIONS
    }

    /// The Mann-Whitney U test. Take each run of one with each run of the other: if they are alike, each wins half
    /// of those pairs. This is how far the count is from that, in standard deviations.
    fn deviations_from(&self, other: &Self) -> f64 {
        let mut wins = 0.0;
        for ours in &self.0 {
            for theirs in &other.0 {
                if ours < theirs {
                    wins += 1.0;
                } else if ours == theirs {
                    wins += 0.5;
                }
            }
        }
        let (ours, theirs) = (self.0.len() as f64, other.0.len() as f64);
        let pairs = ours * theirs;
        let deviation = (pairs * (ours + theirs + 1.0) / 12.0).sqrt();
        // The half corrects for the count being whole.
        ((wins - pairs / 2.0).abs() - 0.5) / deviation
    }
}

/// The variants of one program, ready to be timed.
pub(crate) struct Race<'a> {
    /// The baseline's comes first.
    pub executables: Vec<&'a Path>,
    /// The program's name, and its arguments.
    pub command_line: Vec<String>,
    pub rounds: u32,
}

impl Race<'_> {
    /// The times of each executable, or else the position of one that went wrong, and how.
    pub fn run(&self) -> Result<Vec<Times>, (usize, Cause)> {
        let count = self.executables.len();
        let (expected, elapsed) = self.run_once(0, PATIENCE)?;
        let patience = (elapsed * SLOWEST).max(LEAST_PATIENCE);
        let mut times = vec![Times::default(); count];
        for round in 0..=self.rounds as usize {
            for variant in (0..count).map(|turn| (round + turn) % count) {
                let (behaviour, elapsed) = self.run_once(variant, patience)?;
                let place = if variant == 0 { "when it is run again" } else { "on this machine" };
                behaviour.compare(Some(&expected), place).map_err(|cause| (variant, cause))?;
                // The first round only brings the files into memory.
                if round > 0 {
                    times[variant].0.push(elapsed.as_micros() as f64 / 1e3);
                }
            }
        }
        Ok(times)
    }

    fn run_once(&self, variant: usize, patience: Duration) -> Result<(Behaviour, Duration), (usize, Cause)> {
        let mut command = Command::new(self.executables[variant]);
        // A program may print its name.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, &self.command_line[0]);
        command.args(&self.command_line[1..]);
        let ended = firth_corpus::finish(&mut command, patience).map_err(|error| (variant, cause(error)))?;
        let Some(status) = ended.status.code() else {
            let said = standard_error(&ended.said);
            return Err((variant, format!("on this machine, it ends with {}{said}", ended.status)));
        };
        Ok((Behaviour { printed: ended.printed, said: ended.said, status }, ended.elapsed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(first: f64, step: f64, count: u32) -> Times {
        Times((0..count).map(|run| first + step * f64::from(run)).collect())
    }

    #[test]
    fn one_slow_run_moves_neither_the_median_nor_the_spread() {
        let with_outlier = Times(vec![13.0, 900.0, 10.0, 12.0, 11.0]);
        assert_eq!((with_outlier.median(), with_outlier.spread()), (12.0, 1.0));
        assert_eq!(times(10.0, 1.0, 4).median(), 11.5);
    }

    #[test]
    fn a_difference_counts_only_if_it_is_clear_and_large_enough() {
        let baseline = times(100.0, 1.0, 10);
        assert!(!times(90.0, 1.0, 10).is_within_noise_of(&baseline));
        assert!(!times(110.0, 1.0, 10).is_within_noise_of(&baseline));
        assert!(times(102.0, 1.0, 10).is_within_noise_of(&baseline), "the runs overlap");
        assert!(times(100.5, 0.001, 10).is_within_noise_of(&times(100.0, 0.001, 10)), "under one per cent");
        assert!(times(50.0, 1.0, 5).is_within_noise_of(&times(100.0, 1.0, 5)), "too few runs");
        assert!(!times(50.0, 1.0, 6).is_within_noise_of(&times(100.0, 1.0, 6)));
    }
}
