//! What optimised code for ARM does without, counted in its assembly. `instruction_forms` asks for single instructions.

use crate::frames::{assembly_of, body};

/// How often each text occurs in the code of the function `f`.
fn counts<const N: usize>(source: &str, flags: &str, texts: [&str; N]) -> [usize; N] {
    let assembly = assembly_of(source, flags);
    texts.map(|text| body(&assembly, "f").matches(text).count())
}

#[test]
fn twenty_singles_fit_in_registers() {
    let each = |text: &str| (0..20).map(|index| text.replace('#', &index.to_string())).collect::<String>();
    let source = format!(
        "void f(int n, float *a) {{ {} while (n--) {{ {} }} {} }}",
        each("float x# = a[#];"),
        each("x# *= x#;"),
        each("a[#] = x#;")
    );
    assert_eq!(counts(&source, "", ["vmul.f32", "[sp"]), [20, 0]);
}

#[test]
fn neighbouring_singles_are_accessed_together_unless_they_are_volatile() {
    let source =
        "void f(KIND float *to, KIND float *from) { float x = from[0], y = from[1]; to[0] = x; to[1] = y; }";
    assert_eq!(counts(source, "-DKIND=", ["vldr", "vstr"]), [1, 1]);
    assert_eq!(counts(source, "-DKIND=volatile", ["vldr", "vstr"]), [2, 2]);
}

#[test]
fn a_float_comparison_is_made_once_for_two_choices() {
    let source = "int f(float a, float b, int x, int y, float *least) { *least = a < b ? a : b; return a < b ? x : y; }";
    assert_eq!(counts(source, "", ["vcmp", "vmrs"]), [1, 1]);
}

#[test]
fn a_count_sets_the_flags_after_another_comparison() {
    let source = "float f(unsigned n, const float *a) { float x = 0; do { x = *a < x ? *a : x; a += 3; } while (--n); return x; }";
    assert_eq!(counts(source, "", ["\tcmp"]), [0]);
}

#[test]
fn failures_that_are_reported_alike_share_their_call() {
    let source = "
        _Noreturn void fail(const char *, int);
        int next(void);
        void f(void) { if (next()) fail(\"f\", 1); if (next()) fail(\"f\", 1); if (next()) fail(\"f\", 1); }";
    assert_eq!(counts(source, "", ["bl fail"]), [1]);
}

#[test]
fn a_value_that_crosses_calls_on_every_path_is_moved_once() {
    let source = "
        void left(void), right(void), done(int);
        int f(int x, int y, int kept) { if (x > y) left(); else right(); done(0); return kept; }";
    assert_eq!(counts(source, "", ["mov r4, r2"]), [1]);
}

#[test]
fn an_interpreter_makes_the_address_of_its_table_once_and_steps_in_place() {
    let source = "
        void trace(int);
        int f(const unsigned char *code) {
            static void *const handlers[] = {&&add, &&twice, &&show, &&stop};
            int x = 0;
            goto *handlers[*code];
            add: x++; goto *handlers[*++code];
            twice: x *= 2; goto *handlers[*++code];
            show: trace(x); goto *handlers[*++code];
            stop: return x;
        }";
    let [addresses, steps] = counts(source, "", [", pc, ", ", #1]!"]);
    assert!(addresses <= 2 && steps == 3, "{addresses}, {steps}");
}

#[test]
fn calls_with_one_cleanup_share_a_pad_and_an_entry() {
    let source = r#"
        struct Guard { Guard(); ~Guard(); };
        void work(int), quiet() noexcept;
        extern "C" void f() { Guard outer; WORK; Guard inner; work(9); }"#;
    let table_lines = |work: &str| {
        let assembly = assembly_of(source, &format!("-x c++ -DWORK={work}"));
        assert!(!body(&assembly, "f").contains("mov r4, r0"), "{assembly}");
        body(&assembly, "f").split_once(".handlerdata").expect("it has a table").1.matches("-.L").count()
    };
    let one_call = table_lines("work(1)");
    assert!(one_call > 0);
    assert_eq!(table_lines("work(1);work(2);quiet();work(3)"), one_call);
}

#[test]
fn a_loaded_byte_is_not_extended_again_for_a_test_of_its_range() {
    let source = "void g(void); void f(const unsigned char *p) { if (*p >= '0' && *p <= '9') g(); }";
    assert_eq!(counts(source, "", ["\tcmp", "uxtb"]), [1, 0]);
}

#[test]
fn a_test_for_a_multiple_takes_one_product_and_one_comparison() {
    let source = "void g(void); void f(unsigned x) { if (x % 3 == 0) g(); }";
    assert_eq!(counts(source, "", ["\tmul ", "umull", "\tcmp"]), [1, 0, 1]);
}

#[test]
fn a_flag_that_is_only_ever_0_or_1_is_returned_without_a_mask() {
    let source =
        "int g(void); _Bool f(void) { _Bool seen = 0; while (g()) if (g()) { g(); seen = 1; } return seen; }";
    assert_eq!(counts(source, "", ["\tand"]), [0]);
}

#[test]
fn memory_is_compared_without_a_call_where_a_branch_has_fixed_the_size() {
    let source = "
        int f(const char *p, unsigned size) { return size == 2 && !__builtin_memcmp(p, \"no\", size); }";
    assert_eq!(counts(source, "", ["memcmp", "ldrh"]), [0, 1]);
}
