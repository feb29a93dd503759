//! The instructions behind LLVM's `llvm.x86.*` intrinsics, from SSE to SSE4.1 and AES, on 128-bit vectors.
//!
//! Clang turns most of `<immintrin.h>` into plain operations on vectors. These are what is left of those sets, apart
//! from string comparisons, masked stores and the like. Some go beyond the baseline, as the source has asked them to.

/// Where an intrinsic's operands and result are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::x86_64) enum Shape {
    /// From one vector to another.
    Unary,
    /// The second vector is the source, and the first is the destination's old content.
    Binary,
    /// The same, but the second operand is an `i32`, which must be moved to an `xmm` register.
    Shift,
    /// From a vector to a general register.
    ToInteger,
}

pub(in crate::x86_64) struct Intrinsic {
    /// What follows `llvm.x86.`.
    name: &'static str,
    pub(super) mnemonic: &'static str,
    /// It is zero if there is none.
    pub(super) prefix: u8,
    pub(super) opcode: &'static [u8],
    pub(in crate::x86_64) shape: Shape,
    /// A constant byte follows the other operands.
    pub(in crate::x86_64) has_immediate: bool,
}

/// An intrinsic, by its position in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IntrinsicId(u8);

impl IntrinsicId {
    pub(in crate::x86_64) fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len()).map(|position| Self(position as u8))
    }

    pub(in crate::x86_64) fn named(name: &[u8]) -> Option<Self> {
        let rest = name.strip_prefix(b"llvm.x86.")?;
        Self::all().find(|id| id.get().name.as_bytes() == rest)
    }

    pub(in crate::x86_64) fn get(self) -> &'static Intrinsic {
        &TABLE[usize::from(self.0)]
    }
}

macro_rules! table {
    ($($name:literal $mnemonic:literal $prefix:literal [$($opcode:literal)+] $shape:ident $has_immediate:literal)*) => {
        &[$(Intrinsic {
            name: $name,
            mnemonic: $mnemonic,
            prefix: $prefix,
            opcode: &[0x0f, $($opcode),+],
            shape: Shape::$shape,
            has_immediate: $has_immediate,
        }),*]
    };
}

const TABLE: &[Intrinsic] = table! {
    // Intrinsic             Mnemonic        Prefix  After 0x0f   Shape      Immediate
    "sse.min.ps"             "minps"           0     [0x5d]       Binary     false
    "sse.max.ps"             "maxps"           0     [0x5f]       Binary     false
    "sse.cmp.ps"             "cmpps"           0     [0xc2]       Binary     true
    "sse.min.ss"             "minss"           0xf3  [0x5d]       Binary     false
    "sse.max.ss"             "maxss"           0xf3  [0x5f]       Binary     false
    "sse.cmp.ss"             "cmpss"           0xf3  [0xc2]       Binary     true
    "sse2.min.pd"            "minpd"           0x66  [0x5d]       Binary     false
    "sse2.max.pd"            "maxpd"           0x66  [0x5f]       Binary     false
    "sse2.cmp.pd"            "cmppd"           0x66  [0xc2]       Binary     true
    "sse2.min.sd"            "minsd"           0xf2  [0x5d]       Binary     false
    "sse2.max.sd"            "maxsd"           0xf2  [0x5f]       Binary     false
    "sse2.cmp.sd"            "cmpsd"           0xf2  [0xc2]       Binary     true
    "sse.rcp.ps"             "rcpps"           0     [0x53]       Unary      false
    "sse.rsqrt.ps"           "rsqrtps"         0     [0x52]       Unary      false
    "sse.movmsk.ps"          "movmskps"        0     [0x50]       ToInteger  false
    "sse2.movmsk.pd"         "movmskpd"        0x66  [0x50]       ToInteger  false
    "sse2.pmovmskb.128"      "pmovmskb"        0x66  [0xd7]       ToInteger  false
    "sse.cvtss2si"           "cvtss2si"        0xf3  [0x2d]       ToInteger  false
    "sse.cvttss2si"          "cvttss2si"       0xf3  [0x2c]       ToInteger  false
    "sse.cvtss2si64"         "cvtss2si"        0xf3  [0x2d]       ToInteger  false
    "sse.cvttss2si64"        "cvttss2si"       0xf3  [0x2c]       ToInteger  false
    "sse2.cvtsd2si"          "cvtsd2si"        0xf2  [0x2d]       ToInteger  false
    "sse2.cvttsd2si"         "cvttsd2si"       0xf2  [0x2c]       ToInteger  false
    "sse2.cvtsd2si64"        "cvtsd2si"        0xf2  [0x2d]       ToInteger  false
    "sse2.cvttsd2si64"       "cvttsd2si"       0xf2  [0x2c]       ToInteger  false
    "sse2.cvtps2dq"          "cvtps2dq"        0x66  [0x5b]       Unary      false
    "sse2.cvttps2dq"         "cvttps2dq"       0xf3  [0x5b]       Unary      false
    "sse2.cvtpd2dq"          "cvtpd2dq"        0xf2  [0xe6]       Unary      false
    "sse2.cvttpd2dq"         "cvttpd2dq"       0x66  [0xe6]       Unary      false
    "sse2.cvtpd2ps"          "cvtpd2ps"        0x66  [0x5a]       Unary      false
    "sse2.cvtsd2ss"          "cvtsd2ss"        0xf2  [0x5a]       Binary     false
    "sse2.packsswb.128"      "packsswb"        0x66  [0x63]       Binary     false
    "sse2.packssdw.128"      "packssdw"        0x66  [0x6b]       Binary     false
    "sse2.packuswb.128"      "packuswb"        0x66  [0x67]       Binary     false
    "sse2.pavg.b"            "pavgb"           0x66  [0xe0]       Binary     false
    "sse2.pavg.w"            "pavgw"           0x66  [0xe3]       Binary     false
    "sse2.pmadd.wd"          "pmaddwd"         0x66  [0xf5]       Binary     false
    "sse2.pmulh.w"           "pmulhw"          0x66  [0xe5]       Binary     false
    "sse2.pmulhu.w"          "pmulhuw"         0x66  [0xe4]       Binary     false
    "sse2.psad.bw"           "psadbw"          0x66  [0xf6]       Binary     false
    "sse2.psll.w"            "psllw"           0x66  [0xf1]       Binary     false
    "sse2.pslli.w"           "psllw"           0x66  [0xf1]       Shift      false
    "sse2.psll.d"            "pslld"           0x66  [0xf2]       Binary     false
    "sse2.pslli.d"           "pslld"           0x66  [0xf2]       Shift      false
    "sse2.psll.q"            "psllq"           0x66  [0xf3]       Binary     false
    "sse2.pslli.q"           "psllq"           0x66  [0xf3]       Shift      false
    "sse2.psrl.w"            "psrlw"           0x66  [0xd1]       Binary     false
    "sse2.psrli.w"           "psrlw"           0x66  [0xd1]       Shift      false
    "sse2.psrl.d"            "psrld"           0x66  [0xd2]       Binary     false
    "sse2.psrli.d"           "psrld"           0x66  [0xd2]       Shift      false
    "sse2.psrl.q"            "psrlq"           0x66  [0xd3]       Binary     false
    "sse2.psrli.q"           "psrlq"           0x66  [0xd3]       Shift      false
    "sse2.psra.w"            "psraw"           0x66  [0xe1]       Binary     false
    "sse2.psrai.w"           "psraw"           0x66  [0xe1]       Shift      false
    "sse2.psra.d"            "psrad"           0x66  [0xe2]       Binary     false
    "sse2.psrai.d"           "psrad"           0x66  [0xe2]       Shift      false
    "sse3.addsub.ps"         "addsubps"        0xf2  [0xd0]       Binary     false
    "sse3.addsub.pd"         "addsubpd"        0x66  [0xd0]       Binary     false
    "sse3.hadd.ps"           "haddps"          0xf2  [0x7c]       Binary     false
    "sse3.hadd.pd"           "haddpd"          0x66  [0x7c]       Binary     false
    "sse3.hsub.ps"           "hsubps"          0xf2  [0x7d]       Binary     false
    "sse3.hsub.pd"           "hsubpd"          0x66  [0x7d]       Binary     false
    "ssse3.pshuf.b.128"      "pshufb"          0x66  [0x38 0x00]  Binary     false
    "ssse3.phadd.w.128"      "phaddw"          0x66  [0x38 0x01]  Binary     false
    "ssse3.phadd.d.128"      "phaddd"          0x66  [0x38 0x02]  Binary     false
    "ssse3.phadd.sw.128"     "phaddsw"         0x66  [0x38 0x03]  Binary     false
    "ssse3.pmadd.ub.sw.128"  "pmaddubsw"       0x66  [0x38 0x04]  Binary     false
    "ssse3.phsub.w.128"      "phsubw"          0x66  [0x38 0x05]  Binary     false
    "ssse3.phsub.d.128"      "phsubd"          0x66  [0x38 0x06]  Binary     false
    "ssse3.phsub.sw.128"     "phsubsw"         0x66  [0x38 0x07]  Binary     false
    "ssse3.psign.b.128"      "psignb"          0x66  [0x38 0x08]  Binary     false
    "ssse3.psign.w.128"      "psignw"          0x66  [0x38 0x09]  Binary     false
    "ssse3.psign.d.128"      "psignd"          0x66  [0x38 0x0a]  Binary     false
    "ssse3.pmul.hr.sw.128"   "pmulhrsw"        0x66  [0x38 0x0b]  Binary     false
    "sse41.round.ps"         "roundps"         0x66  [0x3a 0x08]  Unary      true
    "sse41.round.pd"         "roundpd"         0x66  [0x3a 0x09]  Unary      true
    "sse41.round.ss"         "roundss"         0x66  [0x3a 0x0a]  Binary     true
    "sse41.round.sd"         "roundsd"         0x66  [0x3a 0x0b]  Binary     true
    "sse41.insertps"         "insertps"        0x66  [0x3a 0x21]  Binary     true
    "sse41.dpps"             "dpps"            0x66  [0x3a 0x40]  Binary     true
    "sse41.dppd"             "dppd"            0x66  [0x3a 0x41]  Binary     true
    "sse41.mpsadbw"          "mpsadbw"         0x66  [0x3a 0x42]  Binary     true
    "sse41.packusdw"         "packusdw"        0x66  [0x38 0x2b]  Binary     false
    "sse41.phminposuw"       "phminposuw"      0x66  [0x38 0x41]  Unary      false
    "pclmulqdq"              "pclmulqdq"       0x66  [0x3a 0x44]  Binary     true
    "aesni.aesenc"           "aesenc"          0x66  [0x38 0xdc]  Binary     false
    "aesni.aesenclast"       "aesenclast"      0x66  [0x38 0xdd]  Binary     false
    "aesni.aesdec"           "aesdec"          0x66  [0x38 0xde]  Binary     false
    "aesni.aesdeclast"       "aesdeclast"      0x66  [0x38 0xdf]  Binary     false
    "aesni.aesimc"           "aesimc"          0x66  [0x38 0xdb]  Unary      false
    "aesni.aeskeygenassist"  "aeskeygenassist" 0x66  [0x3a 0xdf]  Unary      true
};
