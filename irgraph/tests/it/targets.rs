//! The names of targets, and their layouts.

use firth_irgraph::*;

#[test]
fn triples_name_their_targets() {
    let named = [
        ("armv7-unknown-linux-gnueabihf", Target::Arm32),
        ("thumbv7a-linux-musleabihf", Target::Arm32),
        ("x86_64-pc-linux-gnu", Target::X86_64),
        ("x86_64-alpine-linux-musl", Target::X86_64),
        ("arm64-linux", Target::AArch64),
    ];
    for (triple, target) in named {
        assert_eq!(triple.parse(), Ok(target));
    }
    for &target in Target::ALL {
        assert_eq!((target.name().parse(), target.triple().parse()), (Ok(target), Ok(target)));
    }
}

#[test]
fn near_misses_are_refused_by_name() {
    let others = [
        "x86_64-apple-macosx14.0.0",
        "x86_64-pc-windows-gnu",
        "x86_64-linux-gnux32",
        "aarch64_be-linux-gnu",
        "arm64-apple-darwin",
        "armebv7-linux-gnueabihf",
        "armv7eb-linux-gnueabihf",
        "thumbv7em-none-eabihf",
        "thumbv8m.main-none-eabi",
        "i686-linux-gnu",
        "",
    ];
    for triple in others {
        assert_eq!(triple.parse::<Target>().map_err(|error| error.name), Err(triple.into()));
    }
}

#[test]
fn long_double_has_the_layout_of_each_abi() {
    let layout = |target: Target| {
        let layout = target.data_layout().of(target.description().long_double).unwrap();
        (layout.size, layout.align.bytes())
    };
    assert_eq!([Target::Arm32, Target::X86_64, Target::AArch64].map(layout), [(8, 8), (16, 16), (16, 16)]);
}
