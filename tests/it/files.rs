//! Each `.fir` file in `tests/files` states its passes, some calls with their results, and the listing after the
//! passes. The calls are made in the interpreter before and after the passes, and on ARM after them.
//!
//! With `FIRTH_REFRESH=1` in the environment, the results and the listing are rewritten. The results then come from the
//! interpreter before the passes, so a wrong pass still fails.

use std::fs;
use std::path::Path;

use firth::prelude::*;
use firth::testkit::interpreter::Options;
use rayon::prelude::*;

use crate::support::{Scratch, interpret, must};

const PASSES: &str = "; passes: ";
const RUN: &str = "; run: ";
const LISTING: &str = "; listing:\n";

/// The call that a line asks for, as in `f(1, 2.5)`.
fn call_in(line: &str) -> Option<&str> {
    line.strip_prefix(RUN)?.split('=').next().map(str::trim)
}

fn argument(mode: Mode, text: &str) -> Scalar {
    match mode {
        Mode::F32 => text.parse::<f32>().unwrap().into(),
        Mode::F64 => text.parse::<f64>().unwrap().into(),
        _ => Scalar::from_decimal(mode, text).unwrap(),
    }
}

/// The program with a `main` that makes the calls and prints the bits of each result, and the modes of those.
fn with_main(mut program: Program, calls: &[&str]) -> (Program, Vec<Mode>) {
    let (int, pointer) = (program.types().int(32), program.types().pointer());
    let printf = program.add_function("printf", Signature::new([pointer], Some(int)).variadic());
    let format = program.add_c_string("main.format", "%llu\n");
    let main = program.add_function("main", Signature::new([], Some(int)));
    let (mut b, mut modes) = (Builder::new(&program, main), Vec::new());
    for call in calls {
        let (name, list) = call.trim_end_matches(')').split_once('(').unwrap();
        let function = program.find(name).unwrap_or_else(|| panic!("there is no function `{name}`"));
        let parameters = &program.signature(function).parameters;
        let arguments: Vec<Node> = (parameters.iter().zip(list.split(',')))
            .map(|(parameter, text)| {
                b.constant(argument(program.types().mode(parameter.ty).unwrap(), text.trim()))
            })
            .collect();
        let result = b.call(function, &arguments);
        let mode = b.mode(result);
        let bits = if mode.is_float() {
            b.floating(Op::Bitcast, Mode::Int(mode.bits().unwrap()), &[result])
        } else {
            result
        };
        let arguments = [b.address(format), b.resize(bits, Mode::I64, Sign::Unsigned)];
        b.call(printf, &arguments);
        modes.push(mode);
    }
    let status = b.int(Mode::I32, 0);
    b.ret(Some(status));
    program.set_graph(b.finish());
    (program, modes)
}

fn on_arm(program: &Program) -> String {
    let scratch = Scratch::with("test.fir", program.to_text());
    must(scratch.link_and_run(&[must(scratch.compile(
        &scratch.path("test.fir"),
        &["-O0", "--verify-each"],
        "o",
    ))]))
}

/// The file as it should be.
fn refreshed(name: &str, text: &str) -> String {
    let source = text.split(LISTING).next().unwrap();
    let before = Program::from_text(name, source).unwrap_or_else(|error| panic!("{error}"));
    let passes =
        source.lines().find_map(|line| line.strip_prefix(PASSES)).expect("the file names its passes");
    let mut after = before.clone();
    Driver::default().run(&Pipeline::parse(passes, &Registry::default()).unwrap(), &mut after).unwrap();
    let listing: String = after.graphs().iter().map(|graph| graph.to_text(&after)).collect();

    let calls: Vec<&str> = source.lines().filter_map(call_in).collect();
    assert!(!calls.is_empty(), "{name} makes no call");
    let [(before, modes), (after, _)] = [before, after].map(|program| with_main(program, &calls));
    let printed = interpret(&before, Options::default());
    assert_eq!(interpret(&after, Options::default()), printed, "{name} in the interpreter, after its passes");
    assert_eq!(on_arm(&after), printed, "{name} on ARM");

    let mut results =
        modes.iter().zip(printed.lines()).map(|(&mode, bits)| Scalar::from_bits(mode, bits.parse().unwrap()));
    let update = |line: &str| match call_in(line) {
        Some(call) => format!("{RUN}{call} = {:?}\n", results.next().unwrap()),
        None => format!("{line}\n"),
    };
    let listing: String = listing.lines().map(|line| format!("; {line}\n")).collect();
    source.lines().map(update).collect::<String>() + LISTING + &listing
}

#[test]
fn files_give_the_listings_and_results_that_they_state() {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")).unwrap();
    let paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty(), "no file was found");
    paths.par_iter().for_each(|path| {
        let (name, stated) =
            (path.to_string_lossy(), fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
        let actual = refreshed(&name, &stated);
        if std::env::var_os("FIRTH_REFRESH").is_some() {
            fs::write(path, actual).unwrap();
        } else {
            assert!(actual == stated, "{name} is out of date; FIRTH_REFRESH=1 would make it:\n{actual}");
        }
    });
}
