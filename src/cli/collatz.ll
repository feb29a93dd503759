; Made from collatz.c, so that the demo needs no clang:
; clang-19 --target=armv7-linux-gnueabihf -marm -mfpu=vfpv3-d16 -O2 -Xclang -disable-llvm-passes -gline-tables-only -fno-discard-value-names -fno-ident -fdebug-compilation-dir=. -S -emit-llvm collatz.c -o -
; ModuleID = 'collatz.c'
source_filename = "collatz.c"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7-unknown-linux-gnueabihf"

@.str = private unnamed_addr constant [19 x i8] c"%u takes %u steps\0A\00", align 1

; Function Attrs: nounwind
define dso_local i32 @steps(i32 noundef %start) #0 !dbg !8 {
entry:
  %start.addr = alloca i32, align 4
  %count = alloca i32, align 4
  %n = alloca i32, align 4
  store i32 %start, ptr %start.addr, align 4, !tbaa !11
  call void @llvm.lifetime.start.p0(i64 4, ptr %count) #3, !dbg !15
  store i32 0, ptr %count, align 4, !dbg !16, !tbaa !11
  call void @llvm.lifetime.start.p0(i64 4, ptr %n) #3, !dbg !17
  %0 = load i32, ptr %start.addr, align 4, !dbg !18, !tbaa !11
  store i32 %0, ptr %n, align 4, !dbg !19, !tbaa !11
  br label %for.cond, !dbg !17

for.cond:                                         ; preds = %for.inc, %entry
  %1 = load i32, ptr %n, align 4, !dbg !20, !tbaa !11
  %cmp = icmp ne i32 %1, 1, !dbg !21
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !dbg !22

for.cond.cleanup:                                 ; preds = %for.cond
  call void @llvm.lifetime.end.p0(i64 4, ptr %n) #3, !dbg !22
  br label %for.end

for.body:                                         ; preds = %for.cond
  %2 = load i32, ptr %n, align 4, !dbg !23, !tbaa !11
  %call = call i32 @is_odd(i32 noundef %2), !dbg !24
  %tobool = icmp ne i32 %call, 0, !dbg !24
  br i1 %tobool, label %if.then, label %if.else, !dbg !24

if.then:                                          ; preds = %for.body
  %3 = load i32, ptr %n, align 4, !dbg !25, !tbaa !11
  %mul = mul i32 3, %3, !dbg !26
  %add = add i32 %mul, 1, !dbg !27
  store i32 %add, ptr %n, align 4, !dbg !28, !tbaa !11
  br label %if.end, !dbg !29

if.else:                                          ; preds = %for.body
  %4 = load i32, ptr %n, align 4, !dbg !30, !tbaa !11
  %div = udiv i32 %4, 2, !dbg !31
  store i32 %div, ptr %n, align 4, !dbg !32, !tbaa !11
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  br label %for.inc, !dbg !33

for.inc:                                          ; preds = %if.end
  %5 = load i32, ptr %count, align 4, !dbg !34, !tbaa !11
  %inc = add i32 %5, 1, !dbg !34
  store i32 %inc, ptr %count, align 4, !dbg !34, !tbaa !11
  br label %for.cond, !dbg !22, !llvm.loop !35

for.end:                                          ; preds = %for.cond.cleanup
  %6 = load i32, ptr %count, align 4, !dbg !37, !tbaa !11
  call void @llvm.lifetime.end.p0(i64 4, ptr %count) #3, !dbg !38
  ret i32 %6, !dbg !39
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(i64 immarg, ptr nocapture) #1

; Function Attrs: nounwind
define internal i32 @is_odd(i32 noundef %n) #0 !dbg !40 {
entry:
  %n.addr = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4, !tbaa !11
  %0 = load i32, ptr %n.addr, align 4, !dbg !41, !tbaa !11
  %and = and i32 %0, 1, !dbg !42
  %cmp = icmp eq i32 %and, 1, !dbg !43
  %conv = zext i1 %cmp to i32, !dbg !43
  ret i32 %conv, !dbg !44
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(i64 immarg, ptr nocapture) #1

; Function Attrs: nounwind
define dso_local i32 @main() #0 !dbg !45 {
entry:
  %retval = alloca i32, align 4
  %best = alloca i32, align 4
  %most = alloca i32, align 4
  %start = alloca i32, align 4
  %taken = alloca i32, align 4
  store i32 0, ptr %retval, align 4
  call void @llvm.lifetime.start.p0(i64 4, ptr %best) #3, !dbg !46
  store i32 1, ptr %best, align 4, !dbg !47, !tbaa !11
  call void @llvm.lifetime.start.p0(i64 4, ptr %most) #3, !dbg !46
  store i32 0, ptr %most, align 4, !dbg !48, !tbaa !11
  call void @llvm.lifetime.start.p0(i64 4, ptr %start) #3, !dbg !49
  store i32 1, ptr %start, align 4, !dbg !50, !tbaa !11
  br label %for.cond, !dbg !49

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %start, align 4, !dbg !51, !tbaa !11
  %cmp = icmp ult i32 %0, 10000, !dbg !52
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !dbg !53

for.cond.cleanup:                                 ; preds = %for.cond
  call void @llvm.lifetime.end.p0(i64 4, ptr %start) #3, !dbg !53
  br label %for.end

for.body:                                         ; preds = %for.cond
  call void @llvm.lifetime.start.p0(i64 4, ptr %taken) #3, !dbg !54
  %1 = load i32, ptr %start, align 4, !dbg !55, !tbaa !11
  %call = call i32 @steps(i32 noundef %1), !dbg !56
  store i32 %call, ptr %taken, align 4, !dbg !57, !tbaa !11
  %2 = load i32, ptr %taken, align 4, !dbg !58, !tbaa !11
  %3 = load i32, ptr %most, align 4, !dbg !59, !tbaa !11
  %cmp1 = icmp ugt i32 %2, %3, !dbg !60
  br i1 %cmp1, label %if.then, label %if.end, !dbg !58

if.then:                                          ; preds = %for.body
  %4 = load i32, ptr %start, align 4, !dbg !61, !tbaa !11
  store i32 %4, ptr %best, align 4, !dbg !62, !tbaa !11
  %5 = load i32, ptr %taken, align 4, !dbg !63, !tbaa !11
  store i32 %5, ptr %most, align 4, !dbg !64, !tbaa !11
  br label %if.end, !dbg !65

if.end:                                           ; preds = %if.then, %for.body
  call void @llvm.lifetime.end.p0(i64 4, ptr %taken) #3, !dbg !66
  br label %for.inc, !dbg !66

for.inc:                                          ; preds = %if.end
  %6 = load i32, ptr %start, align 4, !dbg !67, !tbaa !11
  %inc = add i32 %6, 1, !dbg !67
  store i32 %inc, ptr %start, align 4, !dbg !67, !tbaa !11
  br label %for.cond, !dbg !53, !llvm.loop !68

for.end:                                          ; preds = %for.cond.cleanup
  %7 = load i32, ptr %best, align 4, !dbg !69, !tbaa !11
  %8 = load i32, ptr %most, align 4, !dbg !70, !tbaa !11
  %call2 = call i32 (ptr, ...) @printf(ptr noundef @.str, i32 noundef %7, i32 noundef %8), !dbg !71
  call void @llvm.lifetime.end.p0(i64 4, ptr %most) #3, !dbg !72
  call void @llvm.lifetime.end.p0(i64 4, ptr %best) #3, !dbg !72
  ret i32 0, !dbg !73
}

declare !dbg !74 i32 @printf(ptr noundef, ...) #2

attributes #0 = { nounwind "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="generic" "target-features"="+armv7-a,+dsp,+fp64,+vfp2,+vfp2sp,+vfp3d16,+vfp3d16sp,-aes,-d32,-fp-armv8,-fp-armv8d16,-fp-armv8d16sp,-fp-armv8sp,-fp16,-fp16fml,-fullfp16,-neon,-sha2,-thumb-mode,-vfp3,-vfp3sp,-vfp4,-vfp4d16,-vfp4d16sp,-vfp4sp" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="generic" "target-features"="+armv7-a,+dsp,+fp64,+vfp2,+vfp2sp,+vfp3d16,+vfp3d16sp,-aes,-d32,-fp-armv8,-fp-armv8d16,-fp-armv8d16sp,-fp-armv8sp,-fp16,-fp16fml,-fullfp16,-neon,-sha2,-thumb-mode,-vfp3,-vfp3sp,-vfp4,-vfp4d16,-vfp4d16sp,-vfp4sp" }
attributes #3 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "collatz.c", directory: ".", checksumkind: CSK_MD5, checksum: "9e11815dcd3a3feb92a865a2e0ff343a")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 1, !"min_enum_size", i32 4}
!6 = !{i32 8, !"PIC Level", i32 2}
!7 = !{i32 7, !"PIE Level", i32 2}
!8 = distinct !DISubprogram(name: "steps", scope: !1, file: !1, line: 9, type: !9, scopeLine: 9, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!9 = !DISubroutineType(types: !10)
!10 = !{}
!11 = !{!12, !12, i64 0}
!12 = !{!"int", !13, i64 0}
!13 = !{!"omnipotent char", !14, i64 0}
!14 = !{!"Simple C/C++ TBAA"}
!15 = !DILocation(line: 10, column: 5, scope: !8)
!16 = !DILocation(line: 10, column: 14, scope: !8)
!17 = !DILocation(line: 11, column: 10, scope: !8)
!18 = !DILocation(line: 11, column: 23, scope: !8)
!19 = !DILocation(line: 11, column: 19, scope: !8)
!20 = !DILocation(line: 11, column: 30, scope: !8)
!21 = !DILocation(line: 11, column: 32, scope: !8)
!22 = !DILocation(line: 11, column: 5, scope: !8)
!23 = !DILocation(line: 12, column: 20, scope: !8)
!24 = !DILocation(line: 12, column: 13, scope: !8)
!25 = !DILocation(line: 13, column: 21, scope: !8)
!26 = !DILocation(line: 13, column: 19, scope: !8)
!27 = !DILocation(line: 13, column: 23, scope: !8)
!28 = !DILocation(line: 13, column: 15, scope: !8)
!29 = !DILocation(line: 13, column: 13, scope: !8)
!30 = !DILocation(line: 15, column: 17, scope: !8)
!31 = !DILocation(line: 15, column: 19, scope: !8)
!32 = !DILocation(line: 15, column: 15, scope: !8)
!33 = !DILocation(line: 16, column: 5, scope: !8)
!34 = !DILocation(line: 11, column: 43, scope: !8)
!35 = distinct !{!35, !22, !33, !36}
!36 = !{!"llvm.loop.mustprogress"}
!37 = !DILocation(line: 17, column: 12, scope: !8)
!38 = !DILocation(line: 18, column: 1, scope: !8)
!39 = !DILocation(line: 17, column: 5, scope: !8)
!40 = distinct !DISubprogram(name: "is_odd", scope: !1, file: !1, line: 5, type: !9, scopeLine: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!41 = !DILocation(line: 6, column: 13, scope: !40)
!42 = !DILocation(line: 6, column: 15, scope: !40)
!43 = !DILocation(line: 6, column: 20, scope: !40)
!44 = !DILocation(line: 6, column: 5, scope: !40)
!45 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 20, type: !9, scopeLine: 20, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!46 = !DILocation(line: 21, column: 5, scope: !45)
!47 = !DILocation(line: 21, column: 14, scope: !45)
!48 = !DILocation(line: 21, column: 24, scope: !45)
!49 = !DILocation(line: 22, column: 10, scope: !45)
!50 = !DILocation(line: 22, column: 19, scope: !45)
!51 = !DILocation(line: 22, column: 30, scope: !45)
!52 = !DILocation(line: 22, column: 36, scope: !45)
!53 = !DILocation(line: 22, column: 5, scope: !45)
!54 = !DILocation(line: 23, column: 9, scope: !45)
!55 = !DILocation(line: 23, column: 32, scope: !45)
!56 = !DILocation(line: 23, column: 26, scope: !45)
!57 = !DILocation(line: 23, column: 18, scope: !45)
!58 = !DILocation(line: 24, column: 13, scope: !45)
!59 = !DILocation(line: 24, column: 21, scope: !45)
!60 = !DILocation(line: 24, column: 19, scope: !45)
!61 = !DILocation(line: 25, column: 20, scope: !45)
!62 = !DILocation(line: 25, column: 18, scope: !45)
!63 = !DILocation(line: 26, column: 20, scope: !45)
!64 = !DILocation(line: 26, column: 18, scope: !45)
!65 = !DILocation(line: 27, column: 9, scope: !45)
!66 = !DILocation(line: 28, column: 5, scope: !45)
!67 = !DILocation(line: 22, column: 50, scope: !45)
!68 = distinct !{!68, !53, !66, !36}
!69 = !DILocation(line: 29, column: 35, scope: !45)
!70 = !DILocation(line: 29, column: 41, scope: !45)
!71 = !DILocation(line: 29, column: 5, scope: !45)
!72 = !DILocation(line: 31, column: 1, scope: !45)
!73 = !DILocation(line: 30, column: 5, scope: !45)
!74 = !DISubprogram(name: "printf", scope: !1, file: !1, line: 3, type: !9, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
