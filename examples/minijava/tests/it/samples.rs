//! Each `NAME.out` is what `java NAME.java` printed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use firth::irgraph::Target;
use firth::prelude::{Program, verify_program};
use firth_corpus::{Error, Toolchain, output};

fn samples() -> Vec<PathBuf> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("samples")).unwrap();
    let mut samples: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    samples.retain(|path| path.extension().is_some_and(|extension| extension == "java"));
    samples.sort();
    assert!(!samples.is_empty());
    samples
}

fn minijava(source: &Path, target: Target, level: &str, out: &Path) -> Result<String, Error> {
    output(
        Command::new(env!("CARGO_BIN_EXE_minijava"))
            .arg(source)
            .args(["--target", target.name(), level, "-o"])
            .arg(out),
    )
}

/// What the program prints, when it is compiled to the file `a.s` or `a.o`.
fn run_on(target: Target, source: &Path, level: &str, file: &str) -> Result<String, Error> {
    let folder = tempfile::tempdir().unwrap();
    let [out, object, executable] = [file, "a.o", "a"].map(|name| folder.path().join(name));
    minijava(source, target, level, &out).unwrap();
    if out != object {
        Toolchain::new(target).assemble(&out, &object).unwrap();
    }
    Toolchain::new(target).link(&[object], &executable).unwrap();
    Toolchain::new(target).run(&executable)
}

fn run_main(statements: &str) -> Result<String, Error> {
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, format!("class A {{ public static void main(String[] args) {{ {statements} }} }}"))
        .unwrap();
    run_on(Target::Arm32, source.path(), "-O2", "a.o")
}

#[test]
fn samples_verify_and_round_trip() {
    let folder = tempfile::tempdir().unwrap();
    let stored = folder.path().join("a.fir");
    for sample in samples() {
        verify_program(
            &minijava::translate("a.java", &fs::read_to_string(&sample).unwrap(), Target::Arm32).unwrap(),
        )
        .unwrap();
        for level in ["-O0", "-O2"] {
            minijava(&sample, Target::Arm32, level, &stored).unwrap();
            let text = fs::read_to_string(&stored).unwrap();
            let program = Program::from_text("a.fir", &text).unwrap();
            verify_program(&program).unwrap();
            assert_eq!(program.to_text(), text, "{sample:?} at {level}");
        }
    }
}

#[test]
fn samples_print_what_java_prints() {
    for sample in samples() {
        let expected = fs::read_to_string(sample.with_extension("out")).unwrap();
        let builds = [("-O0", "a.o"), ("-O2", "a.o"), ("-O2", "a.s")];
        for (target, (level, file)) in
            [Target::Arm32, Target::X86_64].into_iter().flat_map(|target| builds.map(|build| (target, build)))
        {
            assert_eq!(
                run_on(target, &sample, level, file).unwrap(),
                expected,
                "{sample:?} for {target} at {level} to {file}"
            );
        }
    }
}

#[test]
fn samples_print_the_same_by_way_of_llvm() {
    let folder = tempfile::tempdir().unwrap();
    let [exported, object, executable] = ["a.ll", "a.o", "a"].map(|name| folder.path().join(name));
    for sample in samples() {
        let program =
            minijava::translate("a.java", &fs::read_to_string(&sample).unwrap(), Target::Arm32).unwrap();
        fs::write(&exported, firth::llvm::write(&program).unwrap()).unwrap();
        let mut clang = Toolchain::ARM32.ir_compiler();
        output(clang.args(["-O2", "-fverify-intermediate-code"]).arg(&exported).arg("-o").arg(&object))
            .unwrap();
        Toolchain::ARM32.link(std::slice::from_ref(&object), &executable).unwrap();
        let expected = fs::read_to_string(sample.with_extension("out")).unwrap();
        assert_eq!(Toolchain::ARM32.run(&executable).unwrap(), expected, "{sample:?}");
    }
}

#[test]
fn an_uncaught_exception_fails_the_program() {
    let Err(Error::Failed(_, status, message)) = run_main("args[0] = null;") else { panic!("it must fail") };
    assert_eq!((status.code(), &*message), (Some(1), "Uncaught exception in thread \"main\"\n"));
}

#[test]
fn an_array_larger_than_memory_is_an_error_that_can_be_caught() {
    let statements =
        "try { int[] a = new int[1073741824]; } catch (OutOfMemoryError e) { System.out.print(1); }";
    assert_eq!(run_main(statements).unwrap(), "1");
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let source = fs::read_to_string(&samples()[0]).unwrap();
    let saved = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let [clean, saved] =
        [source, saved].map(|text| minijava::translate("a.java", &text, Target::Arm32).unwrap().to_text());
    assert_eq!(clean, saved);
}

#[test]
fn a_bad_program_is_located_and_leaves_the_output_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [source, out] = ["Bad.java", "a.o"].map(|name| folder.path().join(name));
    fs::write(&source, "class A {\n  B b;\n}\n").unwrap();
    fs::write(&out, "earlier").unwrap();
    let Err(Error::Failed(_, status, message)) = minijava(&source, Target::Arm32, "-O2", &out) else {
        panic!("it must fail")
    };
    assert_eq!(status.code(), Some(1));
    assert!(message.contains("Bad.java:2:3: there is no class `B`"), "{message}");
    assert_eq!(fs::read_to_string(&out).unwrap(), "earlier");
}
