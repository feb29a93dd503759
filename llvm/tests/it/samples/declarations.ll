source_filename = "declarations.c"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7-unknown-linux-gnueabihf"

module asm ".globl marker"

%outer = type { i8, %"inner one", %outer* }
%"inner one" = type <{ i8, i64 }>
%hidden = type opaque

$group = comdat any

@table = internal unnamed_addr constant [3 x i32] [i32 1, i32 2, i32 3], section ".mine", align 16
@inside = weak_odr hidden global ptr getelementptr inbounds ([3 x i32], ptr @table, i32 0, i32 2), comdat($group)
@zeros = common thread_local(initialexec) global { i8, ptr } { i8 0, ptr null }
@shape = global %outer { i8 1, %"inner one" <{ i8 2, i64 -3 }>, ptr @shape }
@elsewhere = extern_weak global %hidden
@second = alias i32, getelementptr (i8, ptr @table, i32 4)
@llvm.used = appending global [1 x ptr] [ptr @table], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @calls, ptr null }]

declare arm_aapcscc signext i8 @"\01print"(ptr noalias noundef captures(none), ...) #1
declare i32 @mark(ptr) returns_twice
declare { double, i32 } @llvm.frexp.f64.i32(double)

define available_externally void @inlined() alwaysinline memory(argmem: read, inaccessiblemem: none) { ret void }

define void @calls() #0 {
  %1 = tail call arm_aapcscc i8 (ptr, ...) @"\01print"(ptr null, i16 zeroext 1, ptr byval(%outer) align 8 @shape)
  %2 = tail call i32 @mark(ptr @second)
  %3 = call { double, i32 } @llvm.frexp.f64.i32(double 1.0)
  %4 = call { i32, float } asm sideeffect "", "=r,=w,r,~{memory}"(i32 %2)
  ret void
}

attributes #0 = { noinline optnone allocsize(0) "frame-pointer"="all" }
attributes #1 = { noinline noreturn nounwind }

!llvm.module.flags = !{!900}
!llvm.ident = !{!901}
!900 = !{i32 1, !"wchar_size", i32 4}
!901 = !{!"clang version 19.1.7"}
