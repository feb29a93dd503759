//! Damaged files are refused, or else give a program that verifies. They never cause a panic.

use firth_llvm::Options;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const DEMANDS: &str = include_str!("samples/demands.ll");

#[test]
fn the_undamaged_sample_is_sound() {
    assert!(crate::read(DEMANDS).find("llvm.x86.sse2.pmadd.wd").is_some());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_files_are_refused_or_sound(
        sample in prop::sample::select(&[crate::control::SAMPLE, crate::declarations::SAMPLE, DEMANDS][..]),
        separators in prop::sample::select(vec!["\n", " \n", " \n,()%"]),
        (edit, first, second) in (0..4, any::<Index>(), any::<Index>()),
    ) {
        let mut pieces: Vec<&str> = sample.split_inclusive(|next| separators.contains(next)).collect();
        let (first, second) = (first.index(pieces.len()), second.index(pieces.len()));
        match edit {
            0 => _ = pieces.remove(first),
            1 => pieces[first] = pieces[second],
            2 => pieces.insert(first, pieces[second]),
            _ => pieces.truncate(first),
        }
        let text = pieces.concat();
        if let Ok(program) = firth_llvm::read("damaged.ll", &text, &Options::default()) {
            let verdict = firth_analysis::verify_program(&program).map_err(|error| error.to_string());
            prop_assert_eq!(verdict, Ok(()), "{}", text);
        }
    }
}
