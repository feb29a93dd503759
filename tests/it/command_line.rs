//! What all commands share: input, output, pipelines and exit codes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use crate::support::{Ended, Scratch, firth, must};

const SUMS: &str = "firth 1
function @five: fn() -> i32 {
block %entry
  (memory %memory) = Start
  %sum: i32 = Add i32 2, i32 3
  Return %memory, %sum
}
function @idle: fn() {
block %entry
  (memory %memory) = Start
  Return %memory
}
";

fn sums() -> Scratch {
    Scratch::with("sums.fir", SUMS)
}

#[test]
fn the_options_choose_the_passes() {
    let scratch = sums();
    for (options, is_folded) in [
        ("", true),
        ("-O0", false),
        ("-O0 -O1 --verify-each -j 2", true),
        ("--passes fold", true),
        ("--passes dead-code", false),
        ("--passes fold,dead-code --skip fold", false),
        ("--passes fold --fuel 0", false),
    ] {
        let text = scratch.succeeds(&format!("opt sums.fir {options}")).printed;
        assert_eq!(text.contains(", i32 5\n"), is_folded, "{options}\n{text}");
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let scratch = sums();
    scratch.fails("", 2, "Usage");
    scratch.fails("opt sums.fir -O3", 2, "0, 1, 2");
    scratch.fails("opt sums.fir -j 0", 2, "give a number of threads from 1");
    scratch.fails("opt sums.fir -O1 --passes fold", 2, "cannot be used with");
    scratch.fails("opt sums.fir --passes flod", 2, "did you mean `fold`");
    scratch.fails("opt sums.fir --skip flod", 2, "did you mean `fold`");
    scratch.fails("dot sums.fir -o sums.svg", 2, "there are 2: give --function");
}

#[test]
fn bad_input_exits_with_1_and_leaves_the_output_alone() {
    let scratch = Scratch::with("kept", "kept");
    fs::write(scratch.path("syntax.fir"), SUMS.replace("Add", "Plus")).unwrap();
    fs::write(scratch.path("invalid.fir"), SUMS.replace("i32 3", "i8 3")).unwrap();
    scratch.fails("opt absent.fir -o kept", 1, "absent.fir: No such file");
    scratch.fails("opt syntax.fir -o kept", 1, "syntax.fir:5:15: there is no operation `Plus`");
    scratch.fails("opt invalid.fir -O0 -o kept", 1, "invalid.fir:5:15:");
    assert_eq!(scratch.read("kept"), "kept");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[test]
fn forms_are_told_by_name_or_on_standard_input_by_content() {
    let scratch = sums();
    let text = scratch.succeeds("opt sums.fir -O0").printed;
    scratch.succeeds("opt sums.fir -O0 -o sums.json");
    assert_eq!(scratch.succeeds("opt sums.fir -O0 --emit json").printed, scratch.read("sums.json"));
    assert_eq!(scratch.succeeds("opt sums.json -O0").printed, text);
    for input in [scratch.read("sums.json"), format!("; a comment\n\n{SUMS}")] {
        assert_eq!(scratch.run_with_input("opt - -O0", &input).printed, text);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let marked = format!("\u{feff}{}", SUMS.replace('\n', "\r\n"));
    let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.as_bytes(), &wide] {
        let scratch = Scratch::with("café.fir", bytes);
        assert_eq!(scratch.succeeds("opt café.fir").printed, sums().succeeds("opt sums.fir").printed);
    }
}

#[test]
fn outputs_keep_their_permissions_and_links() {
    let scratch = sums();
    let permissions = |name| fs::metadata(scratch.path(name)).unwrap().permissions();
    scratch.succeeds("opt sums.fir -o new.fir");
    assert_eq!(permissions("new.fir"), permissions("sums.fir"));
    fs::set_permissions(scratch.path("new.fir"), Permissions::from_mode(0o600)).unwrap();
    scratch.succeeds("opt new.fir -o new.fir");
    assert_eq!(permissions("new.fir").mode() & 0o777, 0o600);
    symlink("new.fir", scratch.path("link.json")).unwrap();
    scratch.succeeds("opt sums.fir -o link.json");
    assert!(scratch.read("new.fir").starts_with('{'));
    scratch.fails("opt sums.fir -o absent/new.fir", 1, "cannot write absent/new.fir");
}

#[test]
fn output_may_go_nowhere() {
    let scratch = sums();
    assert_eq!(scratch.succeeds("opt sums.fir -o /dev/null").printed, "");
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let ended = firth().arg("opt").arg(scratch.path("sums.fir")).stdout(closed).output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    let full = File::options().write(true).open("/dev/full").unwrap();
    let ended = Ended::from(firth().arg("passes").stdout(full).output().unwrap());
    assert!(ended.code == Some(1) && ended.said.contains("cannot write to standard output"), "{ended:?}");
}

#[test]
fn reports_go_to_standard_error() {
    let scratch = sums();
    let said = |options| scratch.succeeds(&format!("opt sums.fir --passes fold {options}")).said;
    assert_eq!(said(""), "");
    assert!(said("--stats").contains("fold: "));
    assert!(said("--time-passes").contains("%  fold"));
    assert!(said("--dump-after all").contains("; \"idle\" after fold\nfunction @idle"));
    assert_eq!(said("--dump-after fold --dump-function five").matches("after fold").count(), 1);
    assert!(said("--dump-after flod").starts_with("warning: --dump-after flod"));
}

#[test]
fn graphviz_accepts_the_graphs() {
    let scratch = sums();
    scratch.succeeds("dot sums.fir -o all.dot");
    let picture = must(firth_corpus::output(Command::new("dot").arg("-Tsvg").arg(scratch.path("all.dot"))));
    assert_eq!(picture.matches("<svg").count(), 2);
    let one = scratch.succeeds("dot sums.fir --function five").printed;
    assert!(one.contains("Add") && one.matches("digraph").count() == 1);
    scratch.fails("dot sums.fir --function fiev", 1, "nearest: `five`");
}

#[test]
fn every_pass_is_listed() {
    let listed = Scratch::new().succeeds("passes").printed;
    for pass in firth::transform::Registry::default().passes() {
        assert!(
            listed.lines().any(|line| line.starts_with(pass.name()) && line.ends_with(pass.description()))
        );
    }
    assert!(listed.contains("-O2 runs "));
}

#[test]
fn bash_completes_commands_and_options() {
    let scratch = Scratch::new();
    fs::write(scratch.path("script"), scratch.succeeds("completions bash").printed).unwrap();
    let offers = |words: &str| {
        let script = format!(
            "source ./script; COMP_WORDS=(firth {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _firth firth ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        must(firth_corpus::output(Command::new("bash").args(["-c", &script]).current_dir(scratch.path(""))))
    };
    assert_eq!([offers("tr"), offers("opt --ver")], ["trace\n", "--verify-each\n"]);
}

#[test]
fn the_stored_samples_of_every_version_open_and_verify() {
    let in_folder = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let versions = in_folder(Path::new(env!("CARGO_MANIFEST_DIR")).join("irgraph/tests/formats"));
    let samples: Vec<_> =
        versions.flat_map(in_folder).filter(|file| file.extension().unwrap() != "txt").collect();
    assert!(samples.len() >= 6);
    for sample in samples {
        must(firth_corpus::output(firth().args(["opt", "--passes=", "--verify-each"]).arg(sample)));
    }
}

#[test]
fn one_process_runs_several_commands() {
    use std::process::ExitCode;

    let scratch = Scratch::with("a.fir", include_str!("../profiles/v1/collatz.fir"));
    let [input, output] = ["a.fir", "b.fir"].map(|name| scratch.path(name).to_str().unwrap().to_owned());
    let run =
        |arguments: &[&str]| firth::cli::main_with(Default::default(), ["firth"].iter().chain(arguments));
    let temporary_folder = tempfile::env::temp_dir();
    for _ in 0..2 {
        assert_eq!(run(&["opt", &input, "-o", &output]), ExitCode::SUCCESS);
        assert_eq!(run(&["opt", "--no-such-option"]), ExitCode::from(2));
        assert_eq!(run(&["reduce", &input, "--test", "true", "-o", &output]), ExitCode::SUCCESS);
    }
    assert_eq!(tempfile::env::temp_dir(), temporary_folder);
}
