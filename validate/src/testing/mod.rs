//! Running both versions of a function, to look for a difference.
//!
//! A function from a real program needs real data: pointers that lead to structs, lengths that are small, states that
//! its switches know. Nobody knows those beforehand, so the original is first run with a probe before each load and
//! call, and [`invent`] makes up each value when it is first wanted, as [`hints`] from its users suggest. What was made
//! up is a [`scenario`]: plain data. Both versions are then run on it as they are, with callees that answer alike, and
//! [`behaviour`] compares what they did. Only that replay counts.
//!
//! The search is guided by coverage. The choices of a run that gets somewhere new are kept, and later runs make a few
//! of them differently.

mod behaviour;
mod changed;
mod choices;
mod hints;
mod invent;
mod probes;
mod replay;
mod scenario;
mod stage;
mod world;

use fastrand::Rng;
use firth_irgraph::{Node, Scalar};
use rustc_hash::FxHashSet;

use self::behaviour::Difference;
use self::choices::Choices;
use self::invent::Inventor;
use self::replay::Player;
use self::scenario::{Datum, Scenario};
use self::stage::Stage;
use crate::{Change, Reach};

/// How often a run begins with new choices, though earlier ones have been kept.
const FRESH_SHARE: f64 = 0.25;
/// The most replays with which a counterexample is made simpler.
const MAX_SHRINKING_REPLAYS: usize = 400;

pub(crate) struct Tester {
    stage: Stage,
    random: Rng,
    /// The blocks in which each version differs from the other.
    changed: [Vec<Node>; 2],
    /// The choices of the runs that got somewhere new.
    kept: Vec<Choices>,
    /// The blocks that a run has reached, with whether that run came to a good end.
    covered: FxHashSet<(Node, bool)>,
    agreeing_runs: u32,
}

impl Tester {
    /// Fails, with the reason, if the function cannot be run by itself.
    pub fn new(change: &Change, seed: u64) -> Result<Self, String> {
        let is_local = change.old.program.entity(change.old.graph.function()).linkage.is_local();
        if change.reach == Reach::Program && is_local {
            return Err("a pass over the program may rely on the callers of a local function, so no arguments are made up".into());
        }
        Ok(Self {
            stage: Stage::new(change)?,
            random: Rng::with_seed(seed),
            changed: changed::blocks(change),
            kept: Vec::new(),
            covered: FxHashSet::default(),
            agreeing_runs: 0,
        })
    }

    /// How many runs so far have reached the change, and have been compared without a difference.
    pub fn agreeing_runs(&self) -> u32 {
        self.agreeing_runs
    }

    /// Makes so many runs, the first few with the suspected arguments. Returns a counterexample in words.
    pub fn search(&mut self, runs: u32, suspected_arguments: &[Option<u128>]) -> Option<String> {
        const SUSPECTED_RUNS: u32 = 4;
        let Self { stage, random, changed, kept, covered, agreeing_runs } = self;
        let mut inventor = Inventor::new(stage).ok()?;
        let mut players = [Player::new(stage, 0).ok()?, Player::new(stage, 1).ok()?];
        for run in 0..runs {
            let mut choices = match kept.len() {
                count if count > 0 && random.f64() > FRESH_SHARE => {
                    // Later ones have got further.
                    let position = random.usize(..count).max(random.usize(..count));
                    kept[position].varied(random)
                }
                _ => Choices::new(random),
            };
            if run < SUSPECTED_RUNS {
                choices.fix_arguments(suspected_arguments);
            }
            let invention = inventor.invent(choices);
            let newly_covered = invention
                .blocks
                .iter()
                .filter(|&&block| covered.insert((block, invention.ends_well)))
                .count();
            if newly_covered > 0 {
                kept.push(invention.choices);
            }
            let Some(scenario) = invention.scenario else { continue };
            match compare(&mut players, &scenario) {
                Comparison::Differs(_) if is_sound(&mut inventor, &mut players[0], &scenario) => {
                    return Some(shrink(&mut inventor, &mut players, scenario));
                }
                Comparison::Agrees
                    if players.iter().zip(&*changed).any(|(player, blocks)| player.has_reached(blocks)) =>
                {
                    *agreeing_runs += 1;
                }
                _ => {}
            }
        }
        None
    }
}

enum Comparison {
    Agrees,
    Differs(Difference),
    /// The run says nothing, as when the original's behaviour is undefined.
    Void,
}

fn compare(players: &mut [Player; 2], scenario: &Scenario) -> Comparison {
    let Some(old) = players[0].play(scenario, replay::Setting::PLAIN).and_then(|old| old.defined_part())
    else {
        return Comparison::Void;
    };
    let Some(new) = players[1].play(scenario, replay::Setting::following(&old)) else {
        return Comparison::Void;
    };
    match old.difference(&new) {
        Some(difference) => Comparison::Differs(difference),
        None if new.is_inconclusive() => Comparison::Void,
        None => Comparison::Agrees,
    }
}

/// Whether the original's run is one that a pass must preserve. The interpreter misses an offset that leads from one
/// object into another, and makes one choice where several are allowed, such as where the stack lies.
fn is_sound(inventor: &mut Inventor, original: &mut Player, scenario: &Scenario) -> bool {
    let mut run = |setting| original.play(scenario, setting).and_then(|run| run.defined_part());
    let (Some(plain), Some(shifted)) = (run(replay::Setting::PLAIN), run(replay::Setting::SHIFTED)) else {
        return false;
    };
    plain.difference(&shifted).is_none() && inventor.stays_within_objects(scenario)
}

/// Makes as many of the scenario's values zero as it can, and describes what is left.
fn shrink(inventor: &mut Inventor, players: &mut [Player; 2], mut scenario: Scenario) -> String {
    let mut keep_if_failing = |scenario: &mut Scenario, simpler: Scenario| {
        let still_fails = simpler != *scenario
            && matches!(compare(players, &simpler), Comparison::Differs(_))
            && is_sound(inventor, &mut players[0], &simpler);
        if still_fails {
            *scenario = simpler;
        }
        still_fails
    };
    let simpler = Scenario { filler: None, ..scenario.clone() };
    keep_if_failing(&mut scenario, simpler);
    let simpler = Scenario { callees_write: false, ..scenario.clone() };
    keep_if_failing(&mut scenario, simpler);
    for position in (0..scenario.data_mut().count()).take(MAX_SHRINKING_REPLAYS / 2) {
        for small in [0, 1] {
            let mut simpler = scenario.clone();
            let datum = simpler.data_mut().nth(position).expect("shrinking removes no datum");
            let replacement = Datum::Bits(Scalar::from_bits(datum.mode(), small));
            if *datum == replacement || (small == 1 && !datum.mode().is_int()) {
                break;
            }
            *datum = replacement;
            if keep_if_failing(&mut scenario, simpler) {
                break;
            }
        }
    }
    let Comparison::Differs(difference) = compare(players, &scenario) else {
        unreachable!("a replay gives what it gave before")
    };
    format!("{scenario}{difference}")
}
