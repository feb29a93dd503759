//! The reader of rules, and the prover.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::time::Duration;

use firth_irgraph::{CustomOp, MathFunction, Mode, Op, Relation, Scalar, Sign, evaluate};
use firth_transform::rules::{ProofOptions, RuleSet, Verdict};
use proptest::prelude::*;

fn read(rules: &str) -> RuleSet {
    RuleSet::parse("test.rules", &format!("firth-rules 2\n{rules}")).unwrap_or_else(|error| panic!("{error}"))
}

fn verdict(rule: &str) -> Verdict {
    read(&format!("rule: {rule}")).prove(&ProofOptions::default()).unwrap().remove(0)
}

#[test]
fn mistakes_are_located() {
    for (rule, column, cause) in [
        ("a: x + => x", 8, "expected an operand"),
        ("a: x < y => 1", 6, "ends in `u` or `s`"),
        ("a: x + y", 9, "expected `=>`"),
        ("a x + y => x", 3, "expected `:`"),
        ("a: x => x + 0", 4, "must be an operation"),
        ("a: abs(x) => x", 4, "no function `abs`"),
        ("a: clz(x, y) => x", 4, "is 1, not 2"),
        ("a: x:i8 + y:i16 => x", 11, "this is an i16, where an i8 is needed"),
        ("a: fneg(x) => ~x", 16, "this is a float, where an integer is needed"),
        ("a: x:i0 + 1 => x", 6, "the modes are"),
        ("a: x:int + 1 => x", 6, "a single letter"),
        ("a: x:v4i32 + y => x", 6, "a single letter"),
        ("a: x:I32 + y => x", 6, "a single letter"),
        ("a: x:32 + y => x", 6, "a single letter"),
        ("a: x & _ => x", 8, "reserved"),
        ("a: x + y => x if y == 0", 18, "only constants"),
        ("a: x + zeros(y) => x", 8, "belongs in a condition"),
        ("a: x + -C => x", 8, "constants are folded"),
        ("a: x + C => x if zext(trunc(C)) == C", 23, "nothing fixes the width"),
        ("a: x + y => once(x)", 18, "belongs in the pattern"),
        ("a: x + y => (x + y) ^ 1", 13, "would loop"),
        ("a: x:i8 + 256 => x", 4, "fit no width"),
        ("a: x + 99999999999999999999 => x", 8, "64-bit"),
        ("a: fadd(x, 0.1) => x", 12, "holds exactly"),
        ("a: a + b + c + d + e + f + g + h => a", 4, "at most 6"),
    ] {
        let error = RuleSet::parse("test.rules", &format!("firth-rules 1\n\n{rule}\n")).unwrap_err();
        assert!((error.line(), error.column()) == (3, column) && error.cause().contains(cause), "{error}");
    }
}

#[test]
fn mistakes_with_divisions_and_operations_are_located() {
    for (line, column, cause) in [
        ("a: x / y => x", 6, "a division ends in `u` or `s`"),
        ("a: x % y => x", 6, "a remainder ends in `u` or `s`"),
        ("a: x * y => x /u y", 13, "only if the pattern does"),
        ("a: x /u y + z => x /u z", 18, "what the pattern's division uses"),
        ("a: x /u y + x %u y => x /s y", 23, "contains all others"),
        ("a: fcmp(r, x, y) => cmp(r, 0, 1)", 25, "a relation between floats, where"),
        ("a: folt(x) => 0", 4, "is 2, not 1"),
        ("operation f(x) => ~x", 11, "need a fixed mode"),
        ("operation f(x:i8) => zext(x)", 11, "need a fixed mode"),
        ("operation f(x:i8, x) => ~x", 19, "a name of its own"),
        ("operation f(x:i8) => f(x)", 22, "no function `f`"),
        ("operation f(x:i8) => x /u 3", 22, "cannot divide"),
        ("operation f(x:i8) => x & zeros(x)", 26, "its operands alone"),
        ("operation f(x:i8) => x & 1 << 9", 11, "has no value"),
        ("operation f(x:i8), cheap => ~x", 20, "one cost"),
        ("operation f(x:i8, y), commutative => x - y", 11, "it is not commutative"),
        ("operation f(x:i32), instruction vax \"1\" => ~x", 33, "`vax` is not a target"),
        ("operation f(x:i32), instruction arm32 \"1 => ~x", 47, "expected `\"`"),
        ("operation f(x:i32), instruction arm32 \"rrrraaa\" => ~x", 11, "7 bits"),
    ] {
        let error = RuleSet::parse("test.rules", &format!("firth-rules 2\n{line}\n")).unwrap_err();
        assert!((error.line(), error.column()) == (2, column) && error.cause().contains(cause), "{error}");
    }
}

#[test]
fn files_need_a_known_version_distinct_names_and_a_bounded_size() {
    for (text, cause) in [
        (String::new(), "expected `firth-rules 1`"),
        ("firth-rules 0".into(), "from 1 up"),
        ("firth-rules 1\na: ~~x => x\na: --x => x".into(), "an earlier rule has this name"),
        (format!("firth-rules 1\na: {}", "(".repeat(100_000)), "nest at most"),
        (format!("firth-rules 1\na: x{}", " - x".repeat(100_000)), "at most 200 parts"),
    ] {
        assert!(RuleSet::parse("test.rules", &text).unwrap_err().cause().contains(cause), "{cause}");
    }
}

#[test]
fn a_rule_may_take_several_lines() {
    let rules = read("a: x & C ; why\n  => x\n  if C == 1\n  && zeros(x) == -2\nif-not: ~~x => x");
    assert!(rules.names().eq(["a", "if-not"]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused_at_a_place_in_it(at in any::<prop::sample::Index>(), with in "[-+&|~!():;,xyCé01 \n]{0,3}") {
        let mut text = include_str!("../../src/rules/built_in/truth.rules").to_owned();
        let at = at.index(text.len() - 2);
        text.replace_range(at..at + 2, &with);
        if let Err(error) = RuleSet::parse("test.rules", &text) {
            prop_assert!(error.line() <= text.lines().count() && error.to_string().contains("test.rules"));
        }
    }
}

#[test]
fn unspecified_bits_are_chosen_only_where_nothing_else_sees_them() {
    for (rule, is_right) in [
        ("0 << y => 0", true),
        ("once(x + x << y) & 1 => 0", true),
        ("(x + x << y) & 1 => 0", false),
        ("once(x << y) ^ 1 => mux(y <u width(x), ~(x << y) ^ -2, 1)", false),
        ("once(x:i8 << 9) + z => z - 77", true),
        ("once(x:i8 << 9) & 1 => 2", false),
        ("x << (y & 31) => x:i32 << y", false),
        ("x & 0 => 0 << x", false),
    ] {
        let verdict = verdict(rule);
        assert!(
            if is_right { verdict == Verdict::Proved } else { matches!(verdict, Verdict::Refuted(_)) },
            "{rule}: {verdict}"
        );
    }
}

#[test]
fn subtle_mistakes_are_refuted() {
    for rule in [
        "offset(p, ptrtoint(q) - ptrtoint(p)) => q",
        "x & C => x if (C | ones(x)) == -1",
        "x & C => 0 if (C & zeros(x)) == 0",
        "cmp(r, -x, C) => cmp(r, x, -C)",
        "x + x => mux(width(x) == 33, x, x * 2)",
        "(x << S) << T => x << S + T",
        "x & C => x if is_one_bit(C) && width(x) == 2",
        "fmul(x, 0.0) => 0.0",
        "fneg(x) => fmul(x, -1.0)",
        "fdiv(x, C) => fmul(x, fdiv(1.0, C))",
    ] {
        assert!(matches!(verdict(rule), Verdict::Refuted(_)), "{rule}");
    }
}

/// Each rule is proved at 8 bits, or else refuted with these words.
fn assert_verdicts(definitions: &str, cases: &[(&str, Option<&str>)]) {
    let mut options = ProofOptions::default();
    options.widths = vec![8];
    for (rule, refutation) in cases {
        let verdict = read(&format!("{definitions}\nrule: {rule}")).prove(&options).unwrap().remove(0);
        let is_as_expected = match (&verdict, refutation) {
            (Verdict::Refuted(values), Some(words)) => values.contains(words),
            (verdict, refutation) => *verdict == Verdict::Proved && refutation.is_none(),
        };
        assert!(is_as_expected, "{rule}: {verdict}");
    }
}

#[test]
fn a_matched_division_has_not_faulted_and_a_new_one_must_not() {
    let cases = [
        ("x /u x => 1", None),
        ("x /s -1 == x => x == 0", None),
        ("(x /u C) /u D => x /u (C * D) if C <u 16 && D <u 16", None),
        ("x:i8 /s 2 => x >>s 1", Some("the result gives")),
        ("x %s C => x & C - 1 if is_one_bit(C)", Some("the result gives")),
        ("x /u C => x >>u ctz(C)", Some("the result gives")),
        ("(x /u C) /u D => x /u (C * D)", Some("but ")),
        ("-x /s -y => x /s y", Some("but ")),
        ("x %s -1 => x %s 1", None),
        ("x %u -1 * 0 => (x %s -1) * 0", Some("x = i8 -128, the pattern gives i8 0, but a division")),
        (
            "0 /u y => 0 & 1 /u (y - 1)",
            Some("y = i8 1, the pattern gives i8 0, but a division in the result faults"),
        ),
    ];
    assert_verdicts("", &cases);
}

#[test]
fn comparisons_of_floats_are_proved_for_nans_and_zeros_too() {
    let cases = [
        ("!fcmp(r, x, y) => fcmp(inverse(r), x, y)", None),
        ("folt(x, y) || foeq(x, y) => fole(x, y)", None),
        ("fconv(fneg(x:f32)):f64 => fneg(fconv(x))", None),
        ("!folt(x, y) => foge(x, y)", Some("NaN")),
        ("fcmp(r, fneg(x), y) => fcmp(r, y, fneg(x))", Some("r = `f")),
        ("mux(foeq(x, y), x, y) => y", Some("f32 -0.0")),
        ("mux(folt(x, 0.0), fneg(x), x) => fabs(x)", Some("")),
        ("folt(fconv(x:f32):f64, C) => folt(x, fconv(C))", Some("")),
        ("fneg(fneg(x:f32)) => fconv(fconv(x):f64)", Some("NaN")),
        // With arithmetic, it is the tests that find the fault.
        ("foeq(fsub(x, y), 0.0) => foeq(x, y)", Some("inf")),
    ];
    assert_verdicts("", &cases);
}

#[test]
fn an_operation_is_proved_by_its_meaning() {
    let definitions = "operation andn(x:i8, y) => x & ~y
        operation pick(m:i8, x, y) => m & x | andn(y, m)
        operation shift(x:i8, y) => x << y
        operation twice(x:f32) => fadd(x, x)";
    let cases = [
        ("(x ^ y) & m ^ y => pick(m, x, y)", None),
        ("andn(x, C) => x & andn(-1, C)", None),
        ("shift(x, y) => x << y", None),
        ("x << y => shift(x, y)", None),
        ("(x ^ y) & m ^ x => pick(m, x, y)", Some("the result gives")),
        ("shift(x, y & 7) => shift(x, y)", Some("the result gives")),
        ("fmul(x, x) => twice(x)", Some("the result gives")),
    ];
    assert_verdicts(definitions, &cases);
}

#[test]
fn a_meaning_from_rust_may_have_what_the_language_lacks() {
    let high = CustomOp::define("high", &[Mode::I8; 2], |graph, x| {
        graph.binary(Op::MulHigh(Sign::Signed), x[0], x[1])
    });
    let swap = CustomOp::define("swap", &[Mode::I16], |graph, x| {
        let halves = [Op::High, Op::Trunc].map(|op| graph.floating(op, Mode::I8, x));
        graph.floating(Op::Concat, Mode::I16, &halves)
    });
    let root =
        CustomOp::define("root", &[Mode::F32], |graph, x| graph.unary(Op::Math(MathFunction::Sqrt), x[0]));
    let text = "firth-rules 2
        a: high(x, 1) => x >>s 7
        b: high(x, 1) => 0
        c: swap(x) => byteswap(x)
        d: folt(root(x), 0.0) => 0
        e: root(x) => x";
    let operations = [high, swap, root].map(|builder| builder.finish().unwrap());
    let verdicts =
        RuleSet::parse_with("test.rules", text, &operations).unwrap().prove(&ProofOptions::default());
    use Verdict::{Proved, Refuted, Tested};
    assert!(
        matches!(verdicts.as_deref(), Ok([Proved, Refuted(_), Proved, Tested(_), Refuted(_)])),
        "{verdicts:?}"
    );
}

/// Each false law here holds on the values that a definition tries.
#[test]
fn laws_are_proved_or_refuted() {
    let laws = read(
        "operation least(x:i8, y), commutative, associative, idempotent => mux(x <u y, x, y)
         operation odd(x:i32, y), commutative => mux(x == 1234, 0, x + y)
         operation real(x:f32, y), commutative => mux(foeq(x, 1024.0), x, fadd(x, y))",
    )
    .laws();
    assert_eq!(laws.names().nth(3), Some("odd-is-commutative"));
    let verdicts = laws.prove(&ProofOptions::default()).unwrap();
    use Verdict::{Proved, Refuted};
    assert!(matches!(verdicts[..], [Proved, Proved, Proved, Refuted(_), Refuted(_)]), "{verdicts:?}");
}

#[test]
fn neither_a_timeout_nor_a_rule_that_never_applies_is_a_proof() {
    assert!(matches!(verdict("x + y => x if width(x) == 24"), Verdict::Undecided(_)));
    let mut options = ProofOptions::default();
    (options.widths, options.timeout) = (vec![64], Duration::from_millis(50));
    let hard = "product: x * y => (x & y) * (x | y) + (x & ~y) * (~x & y)
        counts: popcount(x & y) + popcount(x | y) => popcount(rotr(x, y)) + popcount(rotr(y, x))";
    let verdicts = read(hard).prove(&options).unwrap();
    assert!(matches!(verdicts[..], [Verdict::Tested(_), Verdict::Undecided(_)]), "{verdicts:?}");
}

/// Each rule here is right only if the solver computes what `evaluate` does.
#[test]
fn the_solver_gives_each_operation_its_meaning() {
    let binary = [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Shl, Op::LShr, Op::AShr, Op::Rotr];
    let unary = [Op::Neg, Op::Not, Op::Clz, Op::Ctz, Op::Popcount, Op::ByteSwap, Op::BitReverse];
    let signs = ["==", "!=", "<u", "<=u", ">u", ">=u", "<s", "<=s", ">s", ">=s"];
    let ops = binary.iter().chain(&unary).cloned().chain([Op::Trunc, Op::ZExt, Op::SExt]);
    let ops =
        ops.map(|op| (op, "")).chain(Relation::ALL.iter().map(|&relation| Op::Cmp(relation)).zip(signs));
    let mut rules = String::new();
    for (number, (op, sign)) in ops.enumerate() {
        let mut facts = Vec::new();
        for (bits, a, b) in
            [(24, 0, 0), (24, -77_000, 5), (24, 0x1234, -3), (64, -2, 63), (8, 3, 7), (8, 9, 100)]
        {
            let [a, b] = [a, b].map(|value| Scalar::int(Mode::Int(bits), value));
            let mode = match op {
                Op::Cmp(_) => Mode::I1,
                Op::Trunc => Mode::Int(5),
                Op::ZExt | Op::SExt => Mode::Int(bits + 3),
                _ => a.mode(),
            };
            let name = op.opcode().to_string().to_lowercase();
            let (written, value) = match op {
                Op::Cmp(_) => (format!("({a}:i{bits} {sign} {b})"), evaluate(&op, mode, &[&a, &b])),
                _ if binary.contains(&op) => {
                    (format!("{name}({a}:i{bits}, {b})"), evaluate(&op, mode, &[&a, &b]))
                }
                _ => (format!("{name}({a}:i{bits})"), evaluate(&op, mode, &[&a])),
            };
            facts.extend(
                value
                    .filter(|value| value.to_i64().is_some())
                    .map(|value| format!("{written}:{mode} == {value}")),
            );
        }
        rules += &format!("op{number}: ~~x:i1 => mux({}, x, ~x)\n", facts.join(" && "));
    }
    let verdicts = read(&rules).prove(&ProofOptions::default()).unwrap();
    rules.lines().zip(verdicts).for_each(|(rule, verdict)| assert_eq!(verdict, Verdict::Proved, "{rule}"));
}

/// As above, for what version 2 adds.
#[test]
fn the_solver_gives_divisions_and_comparisons_of_floats_their_meanings() {
    let mut facts = Vec::new();
    let divisions = [
        ("/u", Op::Div(Sign::Unsigned)),
        ("/s", Op::Div(Sign::Signed)),
        ("%u", Op::Mod(Sign::Unsigned)),
        ("%s", Op::Mod(Sign::Signed)),
    ];
    for (sign, op) in divisions {
        for operands in [[7, 2], [-7, 2], [7, -2], [-7, -2], [-128, 3]] {
            let [a, b] = operands.map(|value| Scalar::int(Mode::I8, value));
            facts.push(format!("{a}:i8 {sign} {b} == {}", evaluate(&op, Mode::I8, &[&a, &b]).unwrap()));
        }
    }
    let mut rules: Vec<String> = facts.iter().map(|fact| format!("~~x:i1 => mux({fact}, x, ~x)")).collect();
    for &relation in Relation::ALL.iter().filter(|relation| relation.name().starts_with('f')) {
        let holds = |outcome| u8::from(relation.holds(outcome));
        let [less, equal, greater] = [Less, Equal, Greater].map(|outcome| holds(Some(outcome)));
        let name = relation.name();
        let ordered = format!(
            "{name}(-1.5:f32, 1.0) == {less} && {name}(0.0:f32, -0.0) == {equal} && {name}(2.0:f32, 1.0) == {greater}"
        );
        let unordered = format!("ford(y, y) || {name}(y, 1.0) == {}", holds(None));
        rules.push(format!("fneg(fneg(y:f32)) => mux({ordered} && ({unordered}), y, fneg(y))"));
    }
    let text: String =
        rules.iter().enumerate().map(|(number, rule)| format!("rule{number}: {rule}\n")).collect();
    let verdicts = read(&text).prove(&ProofOptions::default()).unwrap();
    rules.iter().zip(verdicts).for_each(|(rule, verdict)| assert_eq!(verdict, Verdict::Proved, "{rule}"));
}
