; Atomic accesses that are under-aligned or too wide call libatomic, and floats are accessed as integers.
; Not for the interpreter: it is about the code that the back end makes for them.
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7-unknown-linux-gnueabihf"

@bytes = global [48 x i8] zeroinitializer, align 16
@integer = private constant [6 x i8] c"%lld\0A\00"
@float = private constant [4 x i8] c"%g\0A\00"

declare i32 @printf(ptr, ...)

define void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @integer, i64 %value)
  ret void
}

; It must not capture the call of libatomic's routine.
define internal void @__atomic_store() noinline {
  call void @show(i64 -1)
  ret void
}

define i32 @main() {
  call void @__atomic_store()

  %pair = getelementptr i8, ptr @bytes, i32 4
  store atomic i64 4294967295, ptr %pair release, align 4
  %before_add = atomicrmw add ptr %pair, i64 2 seq_cst, align 4
  call void @show(i64 %before_add)
  %before_min = atomicrmw min ptr %pair, i64 -5 acq_rel, align 4
  call void @show(i64 %before_min)
  %before_max = atomicrmw umax ptr %pair, i64 7 monotonic, align 4
  call void @show(i64 %before_max)
  %before_nand = atomicrmw nand ptr %pair, i64 255 release, align 4
  %failed = cmpxchg ptr %pair, i64 0, i64 1 acq_rel acquire, align 4
  %found = extractvalue { i64, i1 } %failed, 0
  call void @show(i64 %found)
  %succeeded = cmpxchg ptr %pair, i64 %found, i64 99 seq_cst seq_cst, align 4
  %after = load atomic i64, ptr %pair acquire, align 4
  call void @show(i64 %after)

  %wide = getelementptr i8, ptr @bytes, i32 16
  store atomic i128 18446744073709551615, ptr %wide seq_cst, align 16
  %before_carry = atomicrmw add ptr %wide, i128 55340232221128654849 seq_cst, align 16
  %sum = atomicrmw xchg ptr %wide, i128 0 seq_cst, align 16
  %shifted = lshr i128 %sum, 64
  %high = trunc i128 %shifted to i64
  call void @show(i64 %high)

  %double = getelementptr i8, ptr @bytes, i32 36
  store atomic double 1.5, ptr %double seq_cst, align 4
  %old = atomicrmw xchg ptr %double, double 2.25 seq_cst, align 4
  %new = load atomic double, ptr %double seq_cst, align 4
  %both = fadd double %old, %new
  call i32 (ptr, ...) @printf(ptr @float, double %both)
  ret i32 0
}
