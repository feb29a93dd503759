//! Each case is LLVM IR in which `<<before|after>>` marks what differs between two versions of `@f`.

use std::time::Duration;

use firth_irgraph::Program;
use firth_validate::{Options, Record, Validator, Verdict};

const SHARED: &str = r#"
declare void @observe(i32)
declare void @lend(ptr)
declare i32 @square(i32) memory(none) nounwind willreturn
declare i32 @__gxx_personality_v0(...)
@first = global [4 x i32] zeroinitializer
@second = global [4 x i32] zeroinitializer
@primes = constant [4 x i8] c"\02\03\05\07"
!1 = !{!3, !3, i64 0}
!2 = !{!4, !4, i64 0}
!3 = !{!"int", !5, i64 0}
!4 = !{!"float", !5, i64 0}
!5 = !{!"root"}
"#;

/// Generous limits, so that a busy machine changes no verdict.
pub fn patient() -> Options {
    let mut options = Options::default();
    (options.query_limit, options.proof_limit) = (Duration::from_secs(120), Duration::from_secs(600));
    options
}

pub fn read(text: &str) -> Program {
    let mut options = firth_llvm::Options::default();
    options.fold = false;
    firth_llvm::read("case.ll", &format!("{text}{SHARED}"), &options)
        .unwrap_or_else(|error| panic!("{error}"))
}

fn judge(case: &str, options: Options) -> Record {
    let [before, after] = [0, 1].map(|side| {
        let mut pieces = case.split("<<");
        let mut text = pieces.next().unwrap().to_string();
        for piece in pieces {
            let (choice, rest) = piece.split_once(">>").unwrap();
            text += &format!("{}{rest}", choice.split('|').nth(side).unwrap());
        }
        read(&text)
    });
    let validator = Validator::new(options);
    validator.compare(&before, &after).records.remove(0)
}

#[track_caller]
fn is_proved(case: &str) {
    let record = judge(case, patient());
    assert_eq!(record.verdict, Verdict::Proved, "{}", record.detail);
}

/// With no runs before it, the prover alone must decline.
#[track_caller]
fn is_not_proved(case: &str) {
    let mut options = patient();
    options.runs = 0;
    assert_eq!(judge(case, options).verdict, Verdict::Unknown);
}

#[track_caller]
fn is_refuted(case: &str, words: &str) {
    is_not_proved(case);
    let mut options = patient();
    options.runs = 2000;
    let record = judge(case, options);
    assert!(
        record.verdict == Verdict::Refuted && record.detail.contains(words),
        "{}: {}",
        record.verdict,
        record.detail
    );
}

#[test]
fn values() {
    is_proved(
        "define i32 @f(i32 %a, i32 %b) {
           %either = or i32 %a, %b
           %both = and i32 %a, %b
           %r = <<sub i32 %either, %both|xor i32 %a, %b>>
           ret i32 %r
         }",
    );
    // Only the solver finds the one argument.
    is_refuted(
        "define i1 @f(i32 %a) {
           %scaled = mul i32 %a, 77777
           %hit = icmp eq i32 %scaled, 12345
           ret i1 <<%hit|false>>
         }",
        "Before, it returns i1 1.",
    );
    is_refuted(
        "define float @f(float %x) {\n%zero = fsub float %x, %x\nret float <<%zero|0.0>>\n}",
        "After, it returns f32 0.0.",
    );
}

#[test]
fn unspecified_bits_may_not_come() {
    let masked =
        "define i32 @f(i32 %a, i32 %n) {\n%low = and i32 %n, 31\n%r = shl i32 %a, <<%low|%n>>\nret i32 %r\n}";
    is_refuted(masked, "After, it returns");
    is_not_proved("define i32 @f() {\nret i32 <<0|undef>>\n}");
    is_not_proved(
        "define i32 @f(ptr %p) {\n%any = load i32, ptr %p\n%fixed = freeze i32 %any\nret i32 <<%fixed|%any>>\n}",
    );
}

#[test]
fn two_kinds_of_over_wide_shift_need_not_agree() {
    let shifts = |body: &str| {
        format!("define i32 @f(i32 %a, i32 %n) {{\n%positive = and i32 %a, 255\n{body}\nret i32 %r\n}}")
    };
    is_proved(&shifts("%r = <<ashr|lshr>> i32 %positive, %n"));
    is_not_proved(&shifts(
        "%x = lshr i32 %positive, %n\n%y = ashr i32 %positive, %n\n%r = <<and i32 %a, 0|xor i32 %x, %y>>",
    ));
}

/// Calls `observe` with 1 whichever way the branch goes, which the original does without one.
const NEEDLESS_BRANCH: &str = "<<|br i1 %c, label %left, label %right
     left:
       call void @observe(i32 1)
       ret void
     right:>>
       call void @observe(i32 1)
       ret void";

#[test]
fn nothing_new_may_depend_on_unspecified_bits() {
    let branching =
        |start: &str| format!("define void @f(i32 %a, ptr %p) {{\n{start}\n{NEEDLESS_BRANCH}\n}}");
    for source in ["add i32 %a, 1", "load i32, ptr %p", "add i32 undef, 1", "shl i32 1, %a"] {
        let test = format!("%x = {source}\n%c = icmp eq i32 %x, 0");
        is_not_proved(&branching(&test));
        is_proved(&branching(&format!("%any = {source}\n%x = freeze i32 %any\n%c = icmp eq i32 %x, 0")));
    }
    // The original divides by it, and so relies on all its bits.
    is_proved(&branching("%quotient = udiv i32 1, %a\n%c = icmp eq i32 %a, 1"));
    is_not_proved(
        "define void @f(i32 %a) {\n%odd = or i32 %a, 1\n<<|%unused = udiv i32 1, %odd>>\nret void\n}",
    );
    is_not_proved(
        "define i8 @f(i1 %which) {
           %index = zext i1 %which to i32
           %entry = getelementptr i8, ptr @primes, i32 %index
           %r = <<select i1 %which, i8 3, i8 2|load i8, ptr %entry>>
           ret i8 %r
         }",
    );
}

#[test]
fn two_tests_may_become_one_but_one_may_not_become_two() {
    let (two, one) =
        ("br i1 %a, label %second, label %done\nsecond:\nbr i1 %b,", "%both = and i1 %a, %b\nbr i1 %both,");
    let function = |before: &str, after: &str| {
        format!(
            "define void @f(i1 %a, i1 %b) {{
               <<{before}|{after}>> label %call, label %done
             call:
               call void @observe(i32 0)
               ret void
             done:
               ret void
             }}"
        )
    };
    is_proved(&function(two, one));
    is_not_proved(&function(one, two));
}

#[test]
fn a_choice_of_truth_values_ends() {
    is_proved(
        "define i1 @f(i1 %a, i1 %b) {\n%r = <<select i1 %a, i1 true, i1 %b|or i1 %a, %b>>\nret i1 %r\n}",
    );
}

#[test]
fn an_address_keeps_its_object() {
    is_not_proved(
        "define i32 @f(ptr %p, ptr %list) {
           %q = load ptr, ptr %list
           %from = ptrtoint ptr %p to i32
           %to = ptrtoint ptr %q to i32
           %distance = sub i32 %to, %from
           %same_bits = getelementptr i8, ptr %p, i32 %distance
           %r = load i32, ptr <<%q|%same_bits>>
           ret i32 %r
         }",
    );
}

#[test]
fn undefined_behaviour_may_not_come() {
    is_proved("define i32 @f(ptr %p) {\n<<%unused = load i32, ptr %p|>>\nret i32 0\n}");
    is_refuted(
        "define i32 @f(ptr %p) {\n<<|%unused = load i32, ptr %p>>\nret i32 0\n}",
        "undefined behaviour",
    );
    is_not_proved("define i32 @f(ptr %p) {\n%r = load i32, ptr %p, align <<1|4>>\nret i32 %r\n}");
    is_not_proved("define i32 @f(i32 %a) {\n<<|%unused = call i32 @square(i32 %a)>>\nret i32 0\n}");
    // The callee may end the program, or free the object.
    is_refuted(
        "define i32 @f(i32 %a) {\n<<|%r = udiv i32 1, %a>>\ncall void @observe(i32 0)\n<<%r = udiv i32 1, %a|>>\nret i32 %r\n}",
        "division by zero",
    );
    is_not_proved(
        "define void @f(ptr %p) {\n%a = load i32, ptr %p\ncall void @lend(ptr %p)\n<<|%b = load i32, ptr %p>>\nret void\n}",
    );
}

#[test]
fn objects() {
    let indexed = "define i32 @f(i32 %i, ptr PARAMETER %p) {
           %element = getelementptr i32, ptr @first, i32 %i
           store i32 1, ptr %element
           store i32 2, ptr OTHER
           %r = load i32, ptr %element
           ret i32 <<%r|1>>
         }";
    is_proved(&indexed.replace("PARAMETER", "").replace("OTHER", "@second"));
    is_proved(&indexed.replace("PARAMETER", "noalias").replace("OTHER", "%p"));
    is_refuted(&indexed.replace("PARAMETER", "").replace("OTHER", "%p"), "@first");
    // The parameter may point to the global, which the original never names.
    is_not_proved(
        "define i32 @f(ptr noalias %p) {
           <<|%before = load i32, ptr @first>>
           store i32 1, ptr %p
           <<|%after = load i32, ptr @first
           %change = sub i32 %after, %before>>
           ret i32 <<0|%change>>
         }",
    );
    is_proved(
        "define i8 @f(i1 %any) {
           %which = freeze i1 %any
           %index = zext i1 %which to i32
           %entry = getelementptr i8, ptr @primes, i32 %index
           %r = <<select i1 %which, i8 3, i8 2|load i8, ptr %entry>>
           ret i8 %r
         }",
    );
}

#[test]
fn a_tagged_load_is_not_hoisted_above_the_store_that_gives_its_bytes_their_type() {
    let hoisted = "define i32 @f(ptr %p, ptr %q, i1 %c) {
           store float 2.0, ptr %q, !tbaa !2
           <<|%early = load i32, ptr %p, !tbaa !1>>
           br i1 %c, label %left, label %right
         left:
           <<%early = load i32, ptr %p, !tbaa !1|>>
           ret i32 %early
         right:
           STORE
           <<%late = load i32, ptr %p, !tbaa !1|>>
           ret i32 <<%late|RESULT>>
         }";
    is_proved(&hoisted.replace("STORE", "").replace("RESULT", "%early"));
    is_refuted(
        &hoisted.replace("STORE", "store i32 1, ptr %p, !tbaa !1").replace("RESULT", "1"),
        "stored as `float`",
    );
}

#[test]
fn tags_only_let_a_load_look_past_a_store() {
    let (load, int, float) = (
        "%r = load i32, ptr %p, !tbaa !1",
        "store i32 1, ptr %p, !tbaa !1",
        "store float 2.0, ptr %q, !tbaa !2",
    );
    let function = |body: String| format!("define i32 @f(ptr %p, ptr %q) {{\n{body}\nret i32 %r\n}}");
    is_proved(&function(format!("<<{float}\n{load}|{load}\n{float}>>")));
    is_refuted(&function(format!("<<{load}\n{float}|{float}\n{load}>>")), "(object0, object0)");
    is_refuted(&function(format!("{load}\n<<{int}\n{float}|{float}\n{int}>>")), "(object0, object0)");
    is_refuted(&function(format!("{float}\n%r = load i32, ptr %p<<|, !tbaa !1>>")), "stored as `float`");
}

#[test]
fn events() {
    is_proved(
        "define i32 @f(i32 %a) {\n%x = call i32 @square(i32 %a)\n<<%y = call i32 @square(i32 %a)|>>\nret i32 <<%y|%x>>\n}",
    );
    is_refuted(
        "define void @f() {\ncall void @observe(i32 1)\n<<call void @observe(i32 1)|>>\nret void\n}",
        "After, it returns.",
    );
    is_refuted(
        "define void @f(ptr %p) {\n<<store volatile i8 1, ptr %p|>>\nstore volatile i8 2, ptr %p\nret void\n}",
        "volatile",
    );
    is_not_proved(
        "define void @f() {\n%slot = alloca i32\n<<|tail>> call void @lend(ptr %slot)\nret void\n}",
    );
    is_proved(
        "define void @f(i1 %which) {
           <<br i1 %which, label %left, label %right
         left:
           call void @observe(i32 1)
           ret void
         right:
           call void @observe(i32 0)|%number = zext i1 %which to i32
           call void @observe(i32 %number)>>
           ret void
         }",
    );
}

#[test]
fn exceptions() {
    let handler = "define i32 @f(i32 %a) personality ptr @__gxx_personality_v0 {
           invoke void @observe(i32 0) to label %done unwind label %pad
         pad:
           %caught = landingpad { ptr, i32 } CLAUSE
           %r = RESULT
           ret i32 %r
         done:
           ret i32 0
         }";
    let case = |clause, result| handler.replace("CLAUSE", clause).replace("RESULT", result);
    is_proved(&case("cleanup", "<<add i32 %a, %a|shl i32 %a, 1>>"));
    is_not_proved(&case("cleanup", "add i32 %a, <<1|2>>"));
    is_not_proved(&case("catch ptr <<@first|@second>>", "add i32 %a, 1"));
}

/// A loop over `%i` from 0 while `TEST`, with a variable `%k` that only the second version has.
const LOOP: &str = "define i32 @f(i32 %n, ptr %p) {
     entry:
       br label %head
     head:
       %i = phi i32 [0, %entry], [%next, %body]
       <<|%k = phi i32 [5, %entry], [%stepped, %body]>>
       %goes_on = icmp TEST
       br i1 %goes_on, label %body, label %done
     body:
       BODY
       %next = add i32 %i, 1
       <<|%stepped = add i32 %k, 3>>
       br label %head
     done:
       ret i32 0
     }";

#[test]
fn loops() {
    let with = |test: &str, body: &str| LOOP.replace("TEST", test).replace("BODY", body);
    let linear =
        "%thrice = mul i32 %i, 3\n%sum = add i32 %thrice, OFFSET\ncall void @observe(i32 <<%sum|%k>>)";
    is_proved(&with("ult i32 %i, %n", &linear.replace("OFFSET", "5")));
    is_refuted(&with("ult i32 %i, %n", &linear.replace("OFFSET", "6")), "calls `observe` with (i32 6)");
    // This needs the invariant that `%i` is at most `%n`, which a signed test does not give.
    is_proved(&with("<<ult|ne>> i32 %i, %n", "call void @observe(i32 %i)"));
    is_refuted(&with("<<slt|ne>> i32 %i, %n", "call void @observe(i32 %i)"), "After, it calls `observe`");
    is_not_proved(&with("<<slt|ne>> i32 %i, %n", ""));
    // The original has both variables, and only an invariant relates them.
    let both = with("ult i32 %i, %n", &linear.replace("OFFSET", "5"));
    is_proved(
        &both
            .replace(
                "<<|%k = phi i32 [5, %entry], [%stepped, %body]>>",
                "%k = phi i32 [5, %entry], [%stepped, %body]",
            )
            .replace("<<|%stepped = add i32 %k, 3>>", "%stepped = add i32 %k, 3")
            .replace("ret i32 0", "ret i32 %k"),
    );
    // No run gets that far.
    let late = "%is_late = icmp eq i32 %i, 2000000000\n%seen = select i1 %is_late, i32 0, i32 %i\ncall void @observe(i32 <<%i|%seen>>)";
    assert_eq!(judge(&with("ult i32 %i, %n", late), patient()).verdict, Verdict::Tested);
}

#[test]
fn without_a_solver_changes_are_still_judged() {
    let mut options = patient();
    options.solver = vec!["no-such-solver".into()];
    assert!(Validator::new(options.clone()).without_solver().unwrap().contains("`no-such-solver`"));
    let verdict = |after: &str| {
        let case = format!(
            "define i32 @f(i32 %a) {{\n%low = and i32 %a, 6\n%r = <<add i32 %low, %low|{after}>>\nret i32 %r\n}}"
        );
        judge(&case, options.clone()).verdict
    };
    assert_eq!(
        ["shl i32 %low, 1", "urem i32 %low, 7", "mul i32 %low, 3"].map(verdict),
        [Verdict::Proved, Verdict::Refuted, Verdict::Refuted]
    );
}
