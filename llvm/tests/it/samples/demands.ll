target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@limit = thread_local(initialexec) global x86_fp80 0xK3FFF8000000000000000, align 16
@places = constant <2 x ptr> getelementptr (i8, ptr @places, <2 x i64> <i64 0, i64 8>) #1

declare <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16>, <8 x i16>) nounwind memory(none)
declare { x86_fp80, i32 } @llvm.frexp.f80.i32(x86_fp80)
declare i64 @llvm.lrint.i64.f64(double)

define i64 @mixed(ptr %p, <8 x i16> %v, half %h) #0 {
entry:
  %count = alloca i64, align 8
    #dbg_declare(ptr %count, !3, !DIExpression(), !4)
  call void @llvm.lifetime.start.p0(ptr %count)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16) ]
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %known = call i1 @llvm.is.constant.i64(i64 %size)
  %sums = call <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16> %v, <8 x i16> %v)
  %first = call i64 @llvm.experimental.cttz.elts.i64.v4i32(<4 x i32> %sums, i1 false)
  %most = call i32 @llvm.vector.reduce.smax.v4i32(<4 x i32> %sums)
  %long = load x86_fp80, ptr @limit, align 16
  %parts = call { x86_fp80, i32 } @llvm.frexp.f80.i32(x86_fp80 %long)
  %small = call i1 @llvm.is.fpclass.f16(half %h, i32 144)
  %wide = fpext half %h to double
  %old = atomicrmw xchg ptr %p, double %wide seq_cst, align 8
  %least = call double @llvm.minimumnum.f64(double %old, double %wide)
  %rounded = call i64 @llvm.lrint.i64.f64(double %least)
  %frozen = freeze i64 %rounded
  store i64 %frozen, ptr %count, align 8
  call void @llvm.memcpy.inline.p0.p0.i64(ptr align 8 %p, ptr align 8 @places, i64 16, i1 false)
  call void asm sideeffect inteldialect "", "=*m"(ptr elementtype(i32) %p) nomerge
  %result = load i64, ptr %count, align 8
  ret i64 %result
}

attributes #0 = { sspstrong alignstack=32 "frame-pointer"="all" "target-features"="+sse2" "no-builtin-memcpy" }
attributes #1 = { "relro-section"="fixed" }

!llvm.module.flags = !{!0, !1}
!llvm.ident = !{!2}
!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{!"clang version 17.0.6"}
!3 = !DILocalVariable(name: "count")
