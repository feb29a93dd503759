//! Inline assembly with instructions in it, and what is refused. `tests/programs` has empty templates.

use firth_corpus::{Toolchain, output};

use crate::support::{Scratch, must};

const TEMPLATES: &str = r#"#include <stdio.h>
typedef unsigned char bytes __attribute__((vector_size(4)));
typedef double doubles __attribute__((vector_size(16)));
static const int table[] = {11, 22, 33};
volatile int one = 1;

static inline __attribute__((always_inline)) int magnitude(int x) {
    asm("cmp %0, #0\n\tbge .Lplus%=\n\trsb %0, %0, #0\n.Lplus%=: @ costs $0" : "+r"(x) : : "cc");
    return x;
}

int main(void) {
    int a = 5 * one, early, same = a, stored = 0, kept = 77 * one;
    asm("mov %0, #100\n\tadd %0, %0, %1\n\tadd %0, %0, %2" : "=&r"(early) : "r"(a + 1), "Ir"(8));
    asm("add %0, %0, #1\n\tadd %0, %0, %1" : "+&r"(same) : "r"(a));
    asm("str %1, %0" : "=m"(stored) : "r"(a));
    printf("%d %d %d %d %d\n", early, same, stored, magnitude(-a), magnitude(a + 1));

    long long wide = 0xffffffffLL * one, loaded;
    asm("adds %Q0, %Q0, %1\n\tadc %R0, %R0, #%c2" : "+r"(wide) : "r"(a), "n"(2) : "cc", "r0");
    asm("ldrd %0, %H0, %a1" : "=&r"(loaded) : "r"(&wide) : "memory", "r0", "r3");
    printf("%llx\n", loaded);

    float f = 1.5f * one;
    double d = 4.0 * one;
    register float odd asm("s3") = f, even asm("s2") = 2 * f;
    doubles pair = {d, 1};
    asm("vadd.f32 %0, %0, %0\n\tvsqrt.f64 %P1, %P1" : "+t"(f), "+w"(d));
    asm("eor %0, %0, #0x80000000\n\teor %R1, %R1, #0x80000000" : "+r"(f), "+r"(d));
    asm("vadd.f32 s3, %0, %1" : "+t"(odd) : "t"(even));
    asm("vsub.f64 %f0, %e0, %f0" : "+w"(pair));
    printf("%g %g %g %g %g\n", f, d, odd, pair[0], pair[1]);

    bytes lanes = {1, 2, a, 4};
    struct { char before, changed, after; } chars = {1, a, 3};
    int second;
    asm("rev %0, %0" : "+r"(lanes));
    asm("mvn %0, %0" : "+g"(chars.changed));
    asm("ldr %0, 1f\n0:\tldr %0, [pc, %0]\n\tb 2f\n1:\t.word %c1-0b-8\n2:" : "=r"(second) : "i"(&table[1]));
    asm volatile("mov r4, #0; mov r5, #0; mov r6, #0; mov lr, #0; vmov d8, r4, r5" ::: "r4", "r5", "r6", "lr", "s17");
    printf("%d %d %d %d, %d %d %d, ", lanes[0], lanes[1], lanes[2], lanes[3], chars.before, chars.changed, chars.after);
    printf("%d %d %g\n", second, kept, d);
}
"#;

#[test]
fn templates_pass_through_assembly() {
    let scratch = Scratch::with("templates.c", TEMPLATES);
    let (ir, object) = (scratch.path("templates.ll"), scratch.path("templates.o"));
    for (front, level) in [("-O0", "-O0"), ("-O0", "-O2"), ("-O2", "-O2")] {
        must(output(
            Toolchain::ARM32
                .clang()
                .args([front, "-g", "-S", "-emit-llvm", "-o"])
                .arg(&ir)
                .arg(scratch.path("templates.c")),
        ));
        must(Toolchain::ARM32.assemble(&must(scratch.compile(&ir, &[level, "--verify-each"], "s")), &object));
        let expected = "114 11 5 5 6\n300000004\n-3 -2 4.5 4 3\n4 5 2 1, 1 250 3, 22 77 -2\n";
        assert_eq!(must(scratch.link_and_run(std::slice::from_ref(&object))), expected, "{front} {level}");
    }
    scratch.fails("compile templates.ll --emit obj -o out", 1, "use `--emit asm`");
}

#[test]
fn what_cannot_be_satisfied_is_named() {
    let crowd = format!(r#"call void asm "", "{}"({})"#, ["r"; 15].join(","), ["i32 %x"; 15].join(","));
    let cases = [
        (crowd.as_str(), r#"not enough registers for the operand "r""#),
        (r#"call i1024 asm "", "=r"()"#, r#"not enough registers for the operand "=r""#),
        (r#"call i64 asm "", "={r12}"()"#, r#"not enough registers for the operand "={r12}""#),
        (r#"call void asm "", "z"(i32 %x)"#, r#"the constraint "z" is unknown"#),
        (r#"call void asm "", "{r0"(i32 %x)"#, r#"the constraint "{r0" is unknown"#),
        (r#"call void asm "", "~{eax}"()"#, r#"the clobber "eax" is unknown"#),
        (r#"call void asm "", "~{sp}"()"#, "sp cannot be clobbered"),
        (r#"call void asm "", "~{pc}"()"#, "pc cannot be clobbered"),
        (r#"call void asm "", "{sp}"(i32 %x)"#, r#"an operand cannot be in "sp""#),
        (r#"call void asm "", "{r1},{r1}"(i32 %x, i32 0)"#, "overlap"),
        (r#"call void asm "", "i"(i32 %x)"#, r#"does not fit its constraint "i""#),
        (r#"call void asm "", "I"(i32 257)"#, r#"does not fit its constraint "I""#),
        (r#"call void asm "", "r,r"(i32 %x)"#, "do not match the arguments"),
        (r#"call void asm "", "r,0"(i32 %x, i32 %x)"#, "names no output"),
        (r#"call void asm "mov $1, $0", "r"(i32 %x)"#, "`$1` in the template"),
        (r#"call void asm "mov ${0:H}, r0", "r"(i32 %x)"#, "`${0:H}` in the template"),
        ("%p = alloca i8, i32 %x\ncall void asm \"\", \"r,~{r11}\"(ptr %p)", "frame pointer"),
    ];
    for (body, message) in cases {
        let scratch = Scratch::with("f.ll", format!("define void @f(i32 %x) {{\n{body}\nret void\n}}\n"));
        scratch.fails("compile f.ll -o f.s", 1, message);
    }
}
