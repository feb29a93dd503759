//! The sums of times and counters.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::DriverOptions;

/// The time that passes and phases took and what they counted, as far as the [`DriverOptions`] ask for them.
///
/// It displays as a table of each. Times are added up over all threads. The layout of the tables, and the
/// names of the built-in passes' counters, may change between releases.
#[derive(Clone, Debug, Default)]
pub struct Report {
    totals: BTreeMap<String, Totals>,
}

#[derive(Clone, Debug, Default)]
struct Totals {
    time: Option<Duration>,
    counters: BTreeMap<Cow<'static, str>, u64>,
}

impl Report {
    pub(super) fn record(
        &mut self,
        options: &DriverOptions,
        pass: &str,
        time: Duration,
        counters: &[(Cow<'static, str>, u64)],
    ) {
        if options.timing || (options.statistics && !counters.is_empty()) {
            let counters = counters.iter().filter(|_| options.statistics).cloned().collect();
            self.add(pass, Totals { time: options.timing.then_some(time), counters });
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        for (pass, totals) in other.totals {
            self.add(&pass, totals);
        }
    }

    fn add(&mut self, pass: &str, more: Totals) {
        let Some(totals) = self.totals.get_mut(pass) else {
            self.totals.insert(pass.to_owned(), more);
            return;
        };
        if let Some(time) = more.time {
            totals.time = Some(totals.time.unwrap_or_default().saturating_add(time));
        }
        for (counter, amount) in more.counters {
            *totals.counters.entry(counter).or_default() += amount;
        }
    }

    /// Each pass or phase with its time, by name.
    pub fn times(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.totals.iter().filter_map(|(pass, totals)| Some((pass.as_str(), totals.time?)))
    }

    /// Each counter as (pass, counter, sum), by name.
    pub fn counters(&self) -> impl Iterator<Item = (&str, &str, u64)> {
        self.totals.iter().flat_map(|(pass, totals)| {
            totals.counters.iter().map(move |(counter, &sum)| (pass.as_str(), &**counter, sum))
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut times: Vec<(&str, Duration)> = self.times().collect();
        times.sort_by_key(|&(_, time)| Reverse(time));
        let total = times.iter().map(|&(_, time)| time).sum::<Duration>().max(Duration::from_nanos(1));
        for (pass, time) in times {
            let milliseconds = 1e3 * time.as_secs_f64();
            let percent = 100.0 * time.div_duration_f64(total);
            writeln!(f, "{milliseconds:10.1} ms {percent:5.1}%  {pass}")?;
        }
        self.counters().try_for_each(|(pass, counter, sum)| writeln!(f, "{sum:10}  {pass}: {counter}"))
    }
}
