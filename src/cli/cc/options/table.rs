//! The rows. A test keeps the table in `docs/cc.md` the same, and prints what it should be.

use firth_irgraph::Target;

use super::Action::{self, *};
use super::Row;

const ALL: &[Target] = Target::ALL;
const ARM32: &[Target] = &[Target::Arm32];
const X86_64: &[Target] = &[Target::X86_64];
const AARCH64: &[Target] = &[Target::AArch64];
/// The targets for which LLVM can generate the code.
const BY_LLVM: &[Target] = &[Target::X86_64, Target::AArch64];

const fn row(
    targets: &'static [Target],
    action: Action,
    patterns: &'static str,
    explanation: &'static str,
) -> Row {
    Row { patterns, targets, action, explanation }
}

#[rustfmt::skip]
pub(super) static TABLE: &[Row] = &[
    // What to do, and with which files.
    row(ALL, Driver, "-E -fsyntax-only -S -c -o -x",
        "they choose the last stage, the output and the language, as in gcc"),
    row(ALL, Driver, "-emit-llvm", "with `-S`, it writes the IR that Firth would read"),
    row(ALL, Driver, "--target=*", "it takes what `--target` takes in every command"),
    row(ALL, Driver, "-O*",
        "`-O0` is the default; `-O`, `-O1` and `-Og` run Firth's `-O1`, `-Os` and `-Oz` its `-Os`, and all others its `-O2`"),
    row(ALL, Driver, "-Xfirth", "the next word is one of Firth's input or pipeline options"),
    row(ALL, Driver, "-M -MM -MD -MMD -MF -MT -MQ -MP -MG", "they write dependencies for make, as in gcc"),
    row(ALL, Driver, "-v", "it prints each tool's command"),
    row(ALL, Driver, "--version -dumpversion -dumpfullversion -dumpmachine -print-*",
        "they print a fact, of which the last kind comes from the linker's driver"),
    row(ALL, Driver, "--driver-mode=g++ --driver-mode=gcc", "the first links the C++ library"),

    // The assembler and the linker.
    row(ALL, Assembler, "-Wa,* -Xassembler", "they go to the assembler, which then assembles Firth's code too"),
    row(ALL, Linker,
        "-l -L -Wl,* -Xlinker -T -Ttext* -Tdata* -Tbss* -u -z -e -s -r -n -N -t -shared -shared-libgcc -static \
         -static-pie -static-libgcc -static-libstdc++ -symbolic -pie -no-pie -rdynamic -nostdlib -nostdlib++ \
         -nostartfiles -nodefaultlibs -nolibc -fuse-ld=*",
        "they go to the linker, in order among the files"),
    row(ALL, Driver, "-rpath -export-dynamic", "they go to the linker as they would after `-Wl,`"),
    row(ALL, Driver, "-specs=*",
        "it goes to the linker, but is refused if the file could change how a source is compiled"),
    row(ALL, FrontEndAndLinker, "-pthread --sysroot=* -B", "they go to clang and to the linker"),

    // The preprocessor, warnings and the language.
    row(ALL, FrontEnd,
        "-I -D -U -include -imacros -isystem -iquote -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore \
         -nostdinc -nostdinc++ -undef -P -C -CC -H -dM -dD -dI -trigraphs -traditional-cpp -fdirectives-only \
         -finput-charset=* -fexec-charset=* -ffile-prefix-map=* -fmacro-prefix-map=* -fdebug-prefix-map=* \
         -fdebug-compilation-dir=* -ffile-compilation-dir=*",
        "they are for clang's preprocessor, and for the names of files"),
    row(ALL, FrontEndAndGenerator,
        "-W* -w -pedantic -pedantic-errors -f[no-]diagnostics-color* -f[no-]color-diagnostics -ferror-limit=*",
        "they are for clang's messages, and clang ignores a warning that only gcc has"),
    row(ALL, FrontEnd,
        "-std=* -ansi -ffreestanding -fhosted -f[no-]builtin -fno-builtin-* -f[no-]asm -f[no-]gnu-keywords \
         -f[no-]gnu89-inline -fgnuc-version=* -f[no-]ms-extensions -f[no-]declspec -f[no-]dollars-in-identifiers \
         -f[no-]signed-char -f[no-]unsigned-char -fsigned-bitfields -f[no-]short-enums -f[no-]short-wchar \
         -f[no-]pack-struct* -m[no-]ms-bitfields -f[no-]common -f[no-]lax-vector-conversions* -fbracket-depth=* \
         -fstrict-flex-arrays=* -f[no-]trigraphs -f[no-]digraphs",
        "they choose the dialect of C, and the layout of its types"),
    row(ALL, FrontEnd,
        "-f[no-]exceptions -f[no-]cxx-exceptions -f[no-]rtti -f[no-]threadsafe-statics -f[no-]use-cxa-atexit \
         -f[no-]elide-constructors -f[no-]access-control -f[no-]operator-names -f[no-]char8_t -f[no-]check-new \
         -f[no-]sized-deallocation -f[no-]aligned-new* -f[no-]aligned-allocation -f[no-]strict-enums \
         -f[no-]strict-return -ftemplate-depth* -ftemplate-backtrace-limit=* -fconstexpr-depth=* \
         -fconstexpr-steps=* -fclang-abi-compat=*",
        "they choose the dialect of C++"),
    row(ALL, FrontEnd,
        "-f[no-]strict-aliasing -f[no-]strict-overflow -f[no-]wrapv -ftrapv \
         -f[no-]delete-null-pointer-checks -f[no-]finite-loops -ftrivial-auto-var-init=*",
        "they decide what is undefined"),
    row(ALL, FrontEndAs(&["-fno-strict-overflow"]), "-fwrapv-pointer", "addresses wrap, and integers with them"),
    row(ALL, Refused,
        "-frounding-math -ftrapping-math -fsignaling-nans -ffp-model=strict -ffp-exception-behavior=strict \
         -ffp-exception-behavior=maytrap",
        "Firth's floats round to nearest, and raise no exceptions"),
    row(ALL, FrontEnd,
        "-f[no-]fast-math -f[no-]math-errno -f[no-]finite-math-only -f[no-]unsafe-math-optimizations \
         -f[no-]associative-math -f[no-]reciprocal-math -f[no-]signed-zeros -fno-trapping-math -fno-rounding-math \
         -ffp-contract=* -ffp-model=* -ffp-exception-behavior=ignore -fexcess-precision=* -f[no-]cx-limited-range",
        "clang acts on them, and Firth takes none of the liberties with floats that they allow"),

    // Code generation, on any target.
    row(ALL, Refused, "-gsplit-dwarf* -gstabs* -gcodeview* -gctf* -gbtf",
        "debug information is DWARF, in the object itself"),
    row(ALL, FrontEnd,
        "-g -g0 -g1 -g2 -g3 -ggdb* -glldb -gdwarf* -gline-tables-only -gmlt -g[no-]column-info",
        "the code gets line tables, in the version of DWARF that its generator chooses"),
    row(ALL, FrontEnd,
        "-fstack-protector -fstack-protector-strong -fstack-protector-all -fno-stack-protector \
         --param=ssp-buffer-size=*",
        "frames get canaries"),
    row(ALL, FrontEndAs(&["-Xclang", "-fstack-clash-protection"]), "-fstack-clash-protection",
        "a frame that grows touches each of its pages"),
    row(ALL, FrontEnd,
        "-f[no-]omit-frame-pointer -m[no-]omit-leaf-frame-pointer -f[no-]optimize-sibling-calls \
         -f[no-]unwind-tables -f[no-]asynchronous-unwind-tables",
        "they decide what a backtrace can see"),
    row(ALL, FrontEnd,
        "-fvisibility=* -f[no-]visibility-inlines-hidden -f[no-]semantic-interposition -ftls-model=* \
         -f[no-]keep-static-consts -f[no-]merge-all-constants -f[no-]inline -fno-inline-functions \
         -f[no-]align-functions -falign-functions=* -f[no-]jump-tables",
        "they become attributes of functions and variables"),
    row(ALL, FrontEndAs(&["-fno-builtin-memset", "-fno-builtin-memcpy", "-fno-builtin-memmove"]),
        "-fno-tree-loop-distribute-patterns", "no loop becomes a call of `memset`, `memcpy` or `memmove`"),
    row(ALL, Driver, "-f[no-]function-sections -f[no-]data-sections",
        "each function or variable gets a section of its own"),
    row(ALL, FrontEndAndGenerator, "-fpic -fPIC -fpie -fPIE",
        "the first two make code for a shared library, and the others, as by default, for an executable"),

    // ARM32.
    row(ARM32, Refused, "-mcpu=*+nofp* -march=*+nofp* -mgeneral-regs-only -msoft-float",
        "Firth generates code only for little-endian ARMv7-A with hard floats"),
    row(ARM32, Driver,
        "-mcpu=cortex-a* -mcpu=generic -mcpu=generic-armv7-a -march=armv7 -march=armv7-a* -march=armv7a* \
         -march=armv7ve* -march=armv8-a* -march=armv8.*-a* -mfpu=vfpv3 -mfpu=vfpv3-* -mfpu=vfpv4* -mfpu=neon* \
         -mfpu=fp-armv8 -mfpu=crypto-neon-fp-armv8 -mfpu=auto",
        "the last of each holds; the code is for ARMv7-A with VFPv3-D16, and for the core if `--cpu` knows it, and \
         files of assembly may use all that they name"),
    row(ARM32, FrontEnd, "-m[no-]unaligned-access -m[no-]long-calls -ffixed-r9",
        "they become attributes that the back end obeys"),
    row(ARM32, Harmless,
        "-marm -mthumb -m[no-]thumb-interwork -mtune=* -mfloat-abi=hard -mhard-float -mlittle-endian \
         -mabi=aapcs-linux -mtp=auto -mtp=cp15 -mtls-dialect=gnu -mstack-protector-guard=global -fno-pic -fno-PIC \
         -fno-pie -fno-PIE -f[no-]plt",
        "position-independent A32 code for the Linux EABI serves wherever they are asked for"),
    row(ARM32, Refused, "-mcpu=* -march=* -mfpu=* -mfloat-abi=* -mabi=* -mbig-endian -m32 -m64",
        "Firth generates code only for little-endian ARMv7-A with hard floats"),
    row(ARM32, Refused, "-mexecute-only -mpure-code -mslow-flash-data",
        "Firth keeps constants and jump tables among the code"),

    // The 64-bit targets.
    row(BY_LLVM, Driver, "--llvm-back-end", "LLVM generates the code, as it does in any case for AArch64"),
    row(BY_LLVM, FrontEndAndGenerator,
        "-march=* -mcpu=* -mtune=* -mcmodel=* -fno-pic -fno-PIC -fno-pie -fno-PIE -f[no-]plt -fzero-call-used-regs=* \
         -mgeneral-regs-only",
        "they become attributes, which the code generator obeys, or else refuses by name"),
    row(X86_64, FrontEndAndGenerator,
        "-m64 -fcf-protection* -m[no-]red-zone -mfpmath=sse -m[no-]mmx -m[no-]sse* -m[no-]ssse3 -m[no-]avx* \
         -m[no-]fma -m[no-]f16c -m[no-]bmi* -m[no-]popcnt -m[no-]lzcnt -m[no-]movbe -m[no-]cx16 -m[no-]aes \
         -m[no-]pclmul -m[no-]sha -m[no-]crc32 -m[no-]adx",
        "the same holds for these, and Firth's own code keeps to the baseline instructions"),
    row(AARCH64, FrontEndAndGenerator,
        "-f[no-]zero-initialized-in-bss -mbranch-protection=* -m[no-]outline-atomics -m[no-]unaligned-access -mstrict-align -ffixed-x* \
         -mlittle-endian -m[no-]fix-cortex-a53-835769",
        "LLVM's code generator obeys them"),

    // What changes nothing that a program or its build can rely on.
    row(ALL, Harmless,
        "-fno-stack-clash-protection -fno-stack-check -fcf-protection=none -mbranch-protection=none -fno-sanitize* \
         -fno-profile-* -fno-test-coverage -fno-instrument-functions -fno-split-stack -fno-openmp -fno-trapv \
         -fno-signaling-nans -fno-non-call-exceptions -f[no-]float-store -fno-gnu-unique -fuse-init-array \
         -fzero-initialized-in-bss -fno-wrapv-pointer -fno-emulated-tls -stdlib=libstdc++",
        "they ask for what is so already"),
    row(ALL, Harmless,
        "-f[no-]lto* -f[no-]fat-lto-objects -f[no-]use-linker-plugin -f[no-]unroll-loops -f[no-]unroll-all-loops \
         -f[no-]peel-loops -f[no-]unswitch-loops -f[no-]vectorize -f[no-]slp-vectorize -fvect-cost-model* \
         -f[no-]inline-* -f[no-]partial-inlining -f[no-]tree-* -f[no-]ipa-* -f[no-]gcse* -f[no-]loop-* \
         -f[no-]graphite* -f[no-]sched* -f[no-]modulo-sched* -f[no-]reorder-blocks* -f[no-]reorder-functions \
         -f[no-]align-jumps* -f[no-]align-labels* -f[no-]align-loops* -f[no-]devirtualize* \
         -f[no-]expensive-optimizations -f[no-]strength-reduce -f[no-]rename-registers -f[no-]web -f[no-]tracer \
         -f[no-]caller-saves -f[no-]crossjumping -f[no-]defer-pop -f[no-]if-conversion* -f[no-]ivopts \
         -f[no-]move-loop-invariants -f[no-]peephole* -f[no-]predictive-commoning -f[no-]prefetch-loop-arrays \
         -f[no-]shrink-wrap* -f[no-]thread-jumps -f[no-]conserve-stack -f[no-]guess-branch-probability \
         -f[no-]lifetime-dse* -f[no-]allow-store-data-races -fmerge-constants --param=*",
        "they tune another compiler's optimiser, and `-Xfirth` chooses Firth's passes"),
    row(ALL, Harmless,
        "-pipe -Qunused-arguments -f[no-]diagnostics-* -f[no-]caret-diagnostics -f[no-]show-column -fmax-errors=* \
         -fmessage-length=* -f[no-]permissive -f[no-]integrated-as -f[no-]canonical-system-headers \
         -no-canonical-prefixes -frandom-seed*",
        "they are about how a compiler runs and reports, and not about its code"),
    row(ALL, Harmless,
        "-f[no-]ident -f[no-]verbose-asm -f[no-]addrsig -f[no-]record-gcc-switches -g[no-]record-gcc-switches \
         -g[no-]strict-dwarf -gz* -f[no-]var-tracking* -f[no-]eliminate-unused-debug-* -f[no-]standalone-debug \
         -f[no-]limit-debug-info -f[no-]debug-types-section -f[no-]dwarf2-cfi-asm",
        "they only shape comments and debug information"),

    // What is asked for often enough to deserve a reason.
    row(ALL, Refused,
        "-fsanitize* -coverage -ftest-coverage -fcoverage-* -fprofile* -fcs-profile-* -fauto-profile* -p -pg \
         -mfentry -finstrument-function* -fxray-* -fmemory-profile* -fpatchable-function-entry=*",
        "Firth does not instrument code in these ways. Its own profiles come from `firth profile`"),
    row(ALL, Refused,
        "-fcf-protection* -mbranch-protection=* -fzero-call-used-regs=* -fstack-check* -fstack-limit* \
         -fstack-protector-explicit -mstack-protector-guard* -mharden-sls=* -fharden* -fsplit-stack",
        "Firth does not have this protection on this target"),
    row(ALL, Refused, "-ffixed-* -fcall-saved-* -fcall-used-* -fpcc-struct-return -fropi -frwpi -mfdpic",
        "Firth keeps to the target's usual calling convention"),
    row(ALL, Refused, "-fopenmp* -fopenacc -fcoroutines* -fmodules* -fblocks -fgnu-tm -fnon-call-exceptions",
        "Firth does not have this extension"),
    row(ALL, Refused, "-Xclang -mllvm -fplugin* -fpass-plugin=* -emit-* -include-pch -unwindlib=*",
        "it reaches into clang, where Firth cannot tell what it does"),
    row(ALL, Refused, "-save-temps* -fstack-usage -fdump-* -fcallgraph-info* -fsave-optimization-record*",
        "Firth does not write these files; `-S -emit-llvm` and `-Xfirth --dump-after=all` show its work"),
];
