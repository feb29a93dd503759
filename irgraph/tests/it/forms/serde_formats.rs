//! Programs in formats that only serde knows of.

use firth_irgraph::Program;

use super::{random, stored};

#[test]
fn a_format_for_people_gives_the_program_back() {
    for seed in 0..32 {
        let program = random::program(seed, false);
        // A `Value` keeps no more of a number than an `i64` or a double can.
        let stored = serde_json::to_value(&program).unwrap();
        let as_file = Program::from_json("value.json", &stored.to_string()).unwrap();
        assert_eq!(as_file.to_text(), program.to_text());
        assert_eq!(serde_json::from_value::<Program>(stored).unwrap().to_text(), program.to_text());
    }
}

#[test]
fn a_format_that_does_not_describe_itself_gives_the_program_back() {
    for seed in 0..32 {
        let pair = (random::program(seed, false), seed);
        let (program, after): (Program, u64) =
            postcard::from_bytes(&postcard::to_allocvec(&pair).unwrap()).unwrap();
        assert_eq!((program.to_text(), after), (pair.0.to_text(), seed));
    }
}

#[test]
fn a_stored_file_is_read_whole_or_refused() {
    let loose = stored::sample(1, "loose.json");
    let read: Program = serde_json::from_str(&loose).unwrap();
    assert_eq!(read.to_text(), Program::from_json("loose.json", &loose).unwrap().to_text());

    let refusal = |json: &str| serde_json::from_str::<Program>(json).unwrap_err().to_string();
    assert!(refusal(r#"{"firth": 99}"#).contains("format version 99"));
    assert!(refusal(r#"{"firth": 2, "colour": 1}"#).contains("`colour` is unknown"));
    // Serde hands this number over as a double, which has lost digits.
    let wide = r#"{"kind": "global", "name": "x", "type": "i128", "initialiser": 18446744073709551617}"#;
    assert!(refusal(&format!(r#"{{"firth": 2, "entities": [{wide}]}}"#)).contains("fits in `i128`"));
}
