; Finds the number below 10,000 that takes the most Collatz steps to reach 1.
; Variables are in stack slots, as a C front end leaves them.

target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7-unknown-linux-gnueabihf"

@format = private unnamed_addr constant [19 x i8] c"%u takes %u steps\0A\00", align 1

declare i32 @printf(ptr, ...)

define dso_local i32 @steps(i32 %start) nounwind {
entry:
  %value = alloca i32, align 4
  %count = alloca i32, align 4
  store i32 %start, ptr %value, align 4
  store i32 0, ptr %count, align 4
  br label %test

test:
  %current = load i32, ptr %value, align 4
  %counted = load i32, ptr %count, align 4
  %arrived = icmp eq i32 %current, 1
  br i1 %arrived, label %done, label %step

step:
  %low = and i32 %current, 1
  %odd = icmp ne i32 %low, 0
  %tripled = mul i32 %current, 3
  %up = add i32 %tripled, 1
  %down = lshr i32 %current, 1
  %next = select i1 %odd, i32 %up, i32 %down
  store i32 %next, ptr %value, align 4
  %more = add i32 %counted, 1
  store i32 %more, ptr %count, align 4
  br label %test

done:
  ret i32 %counted
}

define dso_local i32 @main() nounwind {
entry:
  %best = alloca i32, align 4
  %most = alloca i32, align 4
  store i32 1, ptr %best, align 4
  store i32 0, ptr %most, align 4
  br label %try

try:
  %number = phi i32 [ 1, %entry ], [ %following, %continue ]
  %taken = call i32 @steps(i32 %number)
  %record = load i32, ptr %most, align 4
  %beaten = icmp ugt i32 %taken, %record
  br i1 %beaten, label %keep, label %continue

keep:
  store i32 %number, ptr %best, align 4
  store i32 %taken, ptr %most, align 4
  br label %continue

continue:
  %following = add i32 %number, 1
  %again = icmp ult i32 %following, 10000
  br i1 %again, label %try, label %report

report:
  %winner = load i32, ptr %best, align 4
  %length = load i32, ptr %most, align 4
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 %winner, i32 %length)
  ret i32 0
}
