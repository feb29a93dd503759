//! Debug information, as gdb understands it when it is attached to QEMU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use firth_corpus::{Toolchain, output};

use crate::support::{Scratch, must};

pub const FRAMES: &str = "#include <stdarg.h>
volatile int sink;
#define APART __attribute__((noinline))
APART static int leaf(int x) {
    sink = x;
    sink = x * 3;
    return sink + 1;
}
APART __attribute__((section(\".text.elsewhere\"))) double variadic(double scale, int count, ...) {
    va_list list;
    va_start(list, count);
    int result = leaf(va_arg(list, int));
    va_end(list);
    return result * scale;
}
APART int framed(int size) {
    volatile char far[70001], dynamic[size];
    far[70000] = dynamic[0] = size;
    sink = variadic(1.5, 1, size);
    return dynamic[0] + far[70000];
}
int main(void) {
    sink = framed(sink + 24);
    return 0;
}
";

const BUILDS: [(&str, &str); 4] = [("-O0", "o"), ("-O0", "s"), ("-O2", "o"), ("-O2", "s")];

/// Compiles a source file, by way of the assembler if the extension is `s`.
fn object(scratch: &Scratch, source: &str, flags: &[&str], (level, extension): (&str, &str)) -> PathBuf {
    let ir = scratch.path(source).with_extension("ll");
    let raw = ["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"];
    must(output(Toolchain::ARM32.clang().args(raw).args(flags).arg(scratch.path(source)).arg("-o").arg(&ir)));
    let compiled = must(scratch.compile(&ir, &[level, "--verify-each"], extension));
    if extension == "s" {
        must(Toolchain::ARM32.assemble(&compiled, &compiled.with_extension("o")));
    }
    compiled.with_extension("o")
}

/// QEMU, which is ended even if the test fails.
struct Emulator(Child);

impl Drop for Emulator {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// What gdb prints for a script, on the program that these objects make.
fn debug(scratch: &Scratch, objects: &[PathBuf], script: &str) -> String {
    must(Toolchain::ARM32.link(objects, &scratch.path("program")));
    let mut qemu = Toolchain::ARM32.emulator();
    qemu.args(["-g", "gdb.socket", "program"]).current_dir(scratch.path(""));
    let mut emulator = Emulator(qemu.stderr(Stdio::null()).spawn().expect("qemu-arm is installed"));
    while !scratch.path("gdb.socket").exists() {
        assert_eq!(emulator.0.try_wait().unwrap(), None, "QEMU ended before it listened");
        std::thread::sleep(Duration::from_millis(20));
    }
    let setup =
        "set sysroot /usr/arm-linux-gnueabihf\nset filename-display basename\nset width 0\nfile program";
    fs::write(scratch.path("script"), format!("{setup}\ntarget remote ./gdb.socket\n{script}\n")).unwrap();
    let gdb = ["300", "gdb-multiarch", "-nx", "-batch", "-x", "script"];
    must(output(
        Command::new("timeout").args(gdb).env_remove("DEBUGINFOD_URLS").current_dir(scratch.path("")),
    ))
}

/// Each frame of each backtrace, without its number and address.
fn frames(printed: &str) -> Vec<&str> {
    let frames = printed.lines().filter(|line| line.starts_with('#')).map(|line| line[3..].trim_start());
    frames.map(|frame| frame.split_once(" in ").map_or(frame, |(_, rest)| rest)).collect()
}

#[test]
fn a_backtrace_has_lines() {
    for build in BUILDS {
        let scratch = Scratch::with("frames.c", FRAMES);
        let objects = [object(&scratch, "frames.c", &["-g"], build)];
        let printed = debug(&scratch, &objects, "break frames.c:6\ncontinue\nbacktrace");
        let expected = [
            "leaf () at frames.c:6",
            "variadic () at frames.c:12",
            "framed () at frames.c:19",
            "main () at frames.c:23",
        ];
        assert_eq!(frames(&printed), expected, "{build:?}: {printed}");
    }
}

/// Steps from the first instruction of `framed` until it has returned, and looks at `main`'s frame each time.
const UNWIND_EVERYWHERE: &str = r#"break *framed
continue
set $back = $lr
set $d8 = 2.5
set $r4 = 44
set $r11 = 1111
set $top = $sp
while $pc != $back
  select-frame function main
  printf "main has %d %d %d %d %g\n", $pc == $back, $sp == $top, $r4, $r11, $d8
  select-frame 0
  stepi
end"#;

#[test]
fn the_caller_is_found_from_every_instruction() {
    for build in BUILDS {
        let scratch =
            Scratch::with("frames.c", FRAMES.replace("    sink = x;", "    asm(\"\" ::: \"r4\", \"d8\");"));
        let printed = debug(&scratch, &[object(&scratch, "frames.c", &["-g"], build)], UNWIND_EVERYWHERE);
        let seen: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("main has ")).collect();
        assert!(
            seen.len() > 40 && seen.iter().all(|&seen| seen == "1 1 44 1111 2.5"),
            "{build:?}: {printed}"
        );
    }
}

#[test]
fn a_comdat_is_described_whichever_copy_is_kept() {
    let shared = "extern volatile int sink;
template <class T> __attribute__((noinline)) T twice(T x) {
    sink = x;
    return x + x;
}
";
    let first = "#include \"shared.h\"\nvolatile int sink;\nint other(int);\nint main() {\n\
                 sink = other(sink);\nreturn twice<int>(sink);\n}\n";
    let second = "#include \"shared.h\"\nint other(int x) {\nreturn twice(x) + 1;\n}\n";
    for (index, build) in BUILDS.into_iter().enumerate() {
        let scratch = Scratch::with("shared.h", shared);
        let sources = [("first.cc", first, build), ("second \"é\".cc", second, BUILDS[3 - index])];
        let objects = sources.map(|(name, text, build)| {
            fs::write(scratch.path(name), text).unwrap();
            object(&scratch, name, &["-g"], build)
        });
        let printed = debug(&scratch, &objects, "break shared.h:3\ncontinue\nbacktrace");
        let expected =
            ["twice<int> () at shared.h:3", "other () at second \"é\".cc:3", "main () at first.cc:5"];
        assert_eq!(frames(&printed), expected, "{build:?}: {printed}");
    }
}

#[test]
fn only_debug_input_gives_debug_sections() {
    let has_debug_sections = |object: &Path| {
        must(output(Command::new("arm-linux-gnueabihf-objdump").arg("-h").arg(object))).contains(".debug_")
    };
    let scratch = Scratch::with("frames.c", FRAMES);
    for build in &BUILDS[2..] {
        assert!(has_debug_sections(&object(&scratch, "frames.c", &["-g"], *build)));
        assert!(!has_debug_sections(&object(&scratch, "frames.c", &[], *build)));
    }
}
