//! C, C++ and bitcode as input, the choice of target, and LLVM IR as output.

use firth::irgraph::Target;
use firth_corpus::{Toolchain, output};

use crate::support::{Scratch, must};

const SIZES: &str =
    "#include <stdio.h>\nint main(void) {\n  int width = sizeof(long);\n  printf(\"%d\\n\", width);\n}\n";

#[test]
fn sources_are_compiled_and_linked_with_their_headers_and_macros() {
    let scratch = Scratch::with_files(&[
        (
            "src/main.c",
            "#include <stdio.h>\nint answer(void);\nint main(void) { printf(\"%d\\n\", answer()); }",
        ),
        ("src/answer.cc", "#include <base.h>\nextern \"C\" int answer() { return BASE + MORE; }"),
        ("include/base.h", "#define BASE 40"),
    ]);
    for files in ["src/main.c src/answer.cc", "src"] {
        assert_eq!(scratch.with_tools(&format!("run {files} -I include -DMORE=2")).printed, "42\n");
    }
    let ended = scratch.with_tools("run src");
    assert!(ended.code == Some(1) && ended.said.contains("src/answer.cc:1:10"), "{ended:?}");
    scratch.fails("opt include/base.h", 1, "a header");
}

#[test]
fn a_source_keeps_its_lines_and_names_and_is_optimised() {
    let scratch =
        Scratch::with("@odd name.c", "int twice(int amount) {\n  return amount + amount - 0 * amount;\n}\n");
    let mut command = scratch.command("opt");
    let text = must(output(command.arg("@odd name.c")));
    assert!(text.contains("odd name.c") && text.contains("\"amount\"") && !text.contains("Mul"), "{text}");
}

#[test]
fn the_target_is_chosen_for_sources_and_checked_for_ir() {
    let scratch = Scratch::with_files(&[("a.c", SIZES), ("bare.ll", "@p = global ptr null")]);
    for (option, printed) in [("", "4\n"), ("--target x86-64", "8\n"), ("--target aarch64-linux-gnu", "8\n")]
    {
        assert_eq!(scratch.with_tools(&format!("run a.c {option}")).printed, printed);
    }
    scratch.with_tools("opt a.c --target aarch64 -o a.fir");
    scratch.succeeds("opt a.fir --target arm64");
    scratch.fails("opt a.fir --target arm32", 1, "a.fir: the file is for aarch64, but the target is arm32");
    assert!(
        scratch.succeeds("opt bare.ll --target x86-64 --emit llvm").printed.contains("triple = \"x86_64")
    );
    for triple in ["riscv64-linux-gnu", "armv6-linux-gnueabihf", "arm-none-eabi", "x86_64-linux-musl"] {
        scratch.fails(&format!("opt a.c --target {triple}"), 2, &format!("`{triple}` is not a target"));
    }
}

#[test]
fn bitcode_keeps_its_own_target() {
    let scratch = Scratch::with("a.c", SIZES);
    for &target in Target::ALL {
        let mut clang = Toolchain::new(target).clang();
        must(output(clang.args(["-c", "-emit-llvm", "a.c"]).current_dir(scratch.path(""))));
        let expected = format!("{}\n", target.data_layout().pointer_bits / 8);
        assert_eq!(scratch.with_tools("run a.bc").printed, expected);
        assert!(scratch.with_tools(&format!("opt a.bc --target {target}")).printed.contains("@main"));
    }
    let bitcode = std::fs::read(scratch.path("a.bc")).unwrap();
    std::fs::write(scratch.path("cut.bc"), &bitcode[..60]).unwrap();
    assert!(scratch.with_tools("opt cut.bc").said.contains("cut.bc: clang cannot read this bitcode"));
}

#[test]
fn what_is_missing_is_named_with_its_package_and_the_other_way() {
    let scratch = Scratch::with_files(&[("a.c", SIZES), ("a.cpp", "#include <vector>")]);
    scratch.fails("opt a.c", 1, "cannot find clang-19: install Debian's package clang-19");
    let without_headers = scratch.script("bare-clang", "exec clang-19 -nostdlibinc \"$@\"");
    for (arguments, package) in [
        ("dot a.c", "libc6-dev-armhf-cross"),
        ("dot a.cpp --target aarch64", "g++-aarch64-linux-gnu"),
        ("cc -c a.c", "libc6-dev-armhf-cross"),
    ] {
        let said = scratch.command(arguments).env("FIRTH_CLANG", &without_headers).output().unwrap().stderr;
        let said = String::from_utf8_lossy(&said);
        assert!(
            said.contains(&format!("package {package}, or work for this machine with `--target host`")),
            "{said}"
        );
    }
}

#[test]
fn llvm_ir_is_written_by_name_or_on_request_and_clang_compiles_it() {
    let scratch = Scratch::with("a.c", SIZES);
    scratch.with_tools("opt a.c --target host -o a.fir");
    scratch.succeeds("opt a.fir --passes= -o a.ll");
    assert_eq!(scratch.succeeds("opt a.fir --passes= --emit llvm").printed, scratch.read("a.ll"));
    let toolchain = Toolchain::new(Target::host().unwrap());
    must(output(toolchain.ir_compiler().args(["-O2", "a.ll"]).current_dir(scratch.path(""))));
    must(toolchain.link(&[scratch.path("a.o")], &scratch.path("a")));
    assert_eq!(must(toolchain.run(&scratch.path("a"))), format!("{}\n", size_of::<usize>()));
}
