//! Assigners, coalescers and spillers written as a user would, on programs that are then run, and what becomes of wrong ones.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use firth::backend::machine::{Liveness, MachineFunction, NextUses, Register, RegisterSet};
use firth::backend::{
    Assigner, Choose, Coalescer, Error, Format, FurthestUse, Groups, Options, RegisterRequest, SpillPlan,
    Spiller, compile,
};
use firth::irgraph::Target;
use firth::prelude::*;
use firth_corpus::Toolchain;

use crate::support::{Scratch, from_c, must};

/// Answers each request by one rule, which also gets the number of the request.
struct ByRule(fn(&RegisterRequest, usize) -> Register);

impl Assigner for ByRule {
    fn begin<'a>(&'a self, _: &'a MachineFunction, _: &'a Liveness, _: &'a SpillPlan) -> Choose<'a> {
        let mut requests = 0;
        Box::new(move |request| {
            requests += 1;
            self.0(request, requests)
        })
    }
}

fn round_robin(request: &RegisterRequest, number: usize) -> Register {
    request.free.iter().nth(number % request.free.iter().count()).unwrap()
}

fn saving_copies(request: &RegisterRequest, _: usize) -> Register {
    request.coalescing.iter().chain(request.free.iter()).next().unwrap()
}

/// Merges the values of every copy, interfering or not, or of none.
struct Merging(bool);

impl Coalescer for Merging {
    fn coalesce(&self, _: &MachineFunction, _: &Liveness, _: &SpillPlan, groups: &mut Groups) {
        for copy in groups.copies().to_vec().into_iter().filter(|_| self.0) {
            groups.merge(copy.from, copy.to);
        }
    }
}

/// Firth's spiller, which is told of only so many values at the top of a block.
struct ShortSighted(usize);

impl Spiller for ShortSighted {
    fn plan(&self, function: &MachineFunction, liveness: &Liveness, next_uses: &NextUses) -> SpillPlan {
        for block in function.flow().blocks() {
            assert!(liveness.live_in(block).len() <= function.block(block).parameters.len() + self.0);
        }
        FurthestUse::default().plan(function, liveness, next_uses)
    }

    fn live_set_limit(&self) -> Option<usize> {
        Some(self.0)
    }
}

fn with_live_set_limit(limit: usize) -> Options {
    let mut options = options(None, None);
    options.spiller = Arc::new(ShortSighted(limit));
    options
}

fn options(assigner: Option<ByRule>, coalescer: Option<Merging>) -> Options {
    let mut options = Options::default();
    options.format = Format::Assembly;
    options.assigner = assigner.map(|it| Arc::new(it) as _);
    options.coalescer = coalescer.map(|it| Arc::new(it) as _);
    options
}

fn checked_assembly(program: &Program, options: &Options) -> Result<String, Error> {
    let mut checks = DriverOptions::default();
    checks.verify_each = true;
    compile(program.clone(), options, &Driver::new(checks)).map(|text| String::from_utf8(text).unwrap())
}

fn unusual_options() -> [Options; 5] {
    [
        with_live_set_limit(0),
        with_live_set_limit(4),
        options(Some(ByRule(round_robin)), None),
        options(None, Some(Merging(false))),
        options(Some(ByRule(saving_copies)), Some(Merging(true))),
    ]
}

#[test]
fn any_choice_of_free_registers_groups_and_limits_gives_a_right_program() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    for name in ["register-pressure.c", "narrow-and-float.c", "wide-arithmetic.c", "exceptions.cpp"] {
        let scratch = Scratch::with(name, fs::read(folder.join(name)).unwrap());
        let optimised = scratch.with_tools(&format!("opt {name}")).printed;
        let program = Program::from_text(name, &optimised).unwrap();
        let expected = fs::read_to_string(folder.join(name).with_extension("out")).unwrap();
        for options in unusual_options() {
            fs::write(scratch.path("code.s"), checked_assembly(&program, &options).unwrap()).unwrap();
            assert_eq!(must(scratch.link_and_run(&[scratch.path("code.s")])), expected, "{name}");
        }
    }
}

#[test]
fn the_same_choices_give_a_right_program_on_x86_64() {
    let toolchain = Toolchain::new(Target::X86_64);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    for name in ["register-pressure.c", "narrow-and-float.c", "wide-arithmetic.c", "exceptions.cpp"] {
        let scratch = Scratch::with(name, fs::read(folder.join(name)).unwrap());
        let optimised = scratch.with_tools(&format!("opt {name} --target x86-64")).printed;
        let program = Program::from_text(name, &optimised).unwrap();
        let printed = |options: &Options| {
            fs::write(scratch.path("code.s"), checked_assembly(&program, options).unwrap()).unwrap();
            must(toolchain.link(&[scratch.path("code.s")], &scratch.path("executable")));
            must(toolchain.run(&scratch.path("executable")))
        };
        let expected = printed(&options(None, None));
        for options in unusual_options() {
            assert_eq!(printed(&options), expected, "{name}");
        }
    }
}

const SUMS: &str =
    "int f(int a, int b, int c, int n) { do { c += a; b ^= c; a *= b; } while (--n); return a + b + c; }";

#[test]
fn their_decisions_are_followed() {
    let program = from_c(SUMS);
    let copies = |options| checked_assembly(&program, &options).unwrap().matches("\tmov").count();
    let merged = copies(options(Some(ByRule(saving_copies)), Some(Merging(true))));
    assert!(merged < copies(options(Some(ByRule(round_robin)), Some(Merging(true)))));
    // This assigner saves a copy where it is told of one, and otherwise scatters the values.
    let scattering =
        || ByRule(|request, number| request.coalescing.iter().next().unwrap_or(round_robin(request, number)));
    assert!(
        copies(options(Some(scattering()), Some(Merging(true))))
            < copies(options(Some(scattering()), Some(Merging(false))))
    );
}

#[test]
fn a_register_that_is_taken_is_an_error_that_names_the_function_and_the_value() {
    let taken = ByRule(|request, _| {
        let occupied: RegisterSet = request.occupants().map(|(_, register)| register).collect();
        occupied.iter().chain(request.free.iter()).next().unwrap()
    });
    let message = checked_assembly(&from_c(SUMS), &options(Some(taken), None)).unwrap_err().to_string();
    assert!(message.contains("`f`") && message.contains("which holds v"), "{message}");
}
