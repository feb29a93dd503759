//! Classes on both sides of the boundary of a shared object.

use firth_corpus::Toolchain;

use super::cc;
use crate::support::Scratch;

/// A module whose function of this name selects a method of a class of this name.
fn module(target: &str, function: &str, class: &str) -> String {
    format!(
        "firth 2
        target {target}
        type ${class}: class (fields [i32])
        method @{class}.speak: fn(ptr), owner ${class}, implementation @free
        function @free: fn(ptr)
        function @{function}: fn(ptr) -> ptr {{
        block %entry
          (memory %before, value 0 %object: ptr) = Start
          (memory %after, value 0 %code: ptr) = SelMethod(@{class}.speak) %before, %object
          Return %after, %code
        }}"
    )
}

const MAIN: &str = r#"
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char **words) {
        for (int i = 1; i < count; i++)
            if (!dlopen(words[i], RTLD_NOW | RTLD_LOCAL)) return 1;
        printf("loaded");
    }"#;

#[test]
fn files_that_depend_on_one_hierarchy_do_not_load_together() {
    for (target, level) in [("arm32", "-O0"), ("arm32", "-O2"), ("x86_64", "-O2")] {
        let scratch = Scratch::with_files(&[
            ("main.c", MAIN),
            ("own.fir", &module(target, "own", "Animal")),
            ("animals.fir", &module(target, "animals", "Animal")),
            ("plants.fir", &module(target, "plants", "Plant")),
            ("trees.fir", &module(target, "trees", "Plant")),
        ]);
        let common = format!("--target={target} {level} -Xfirth --verify-each -Wl,--gc-sections");
        for library in ["animals", "plants", "trees"] {
            cc(&scratch, &format!("{common} -fPIC -shared {library}.fir -o {library}.so"));
        }
        cc(&scratch, &format!("{common} main.c own.fir -o late"));
        cc(&scratch, &format!("{common} main.c own.fir -Wl,--no-as-needed ./animals.so -o early"));

        let cases: [(&str, &[&str], Option<&str>); 4] = [
            ("late", &["./plants.so"], None),
            ("late", &["./animals.so"], Some("`Animal`")),
            ("late", &["./plants.so", "./trees.so"], Some("`Plant`")),
            ("early", &[], Some("`Animal`")),
        ];
        for (program, libraries, conflict) in cases {
            let mut launcher = Toolchain::new(target.parse().unwrap()).launcher(&scratch.path(program));
            let ended = launcher.args(libraries).current_dir(scratch.path("")).output().unwrap();
            let said = String::from_utf8_lossy(&ended.stderr);
            let case = format!("{target} {level} {program} {libraries:?}: {said}");
            assert_eq!(ended.stdout == b"loaded", conflict.is_none(), "{case}");
            assert!(conflict.is_none_or(|root| said.contains(root)), "{case}");
        }
    }
}
