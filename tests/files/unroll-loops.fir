firth 1

; 3 iterations are unrolled completely, 100 by four, and 101 not at all.
; passes: unroll-loops,fold,simplify-cfg,dead-code
; run: few(3) = i32 13
; run: many(3) = i32 -409204248
; run: prime(3) = i32 -1227612743
function @few: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %n: i32) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m: memory = Phi %m0, %m
  %i: i32 = Phi i32 0, %next
  %old: i32 = Phi i32 0, %sum
  %scaled: i32 = Mul %old, %n
  %sum: i32 = Add %scaled, i32 1
  %next: i32 = Add %i, i32 1
  %more = Cmp(slt) %next, i32 3
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m, %sum
}
function @many: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %n: i32) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m: memory = Phi %m0, %m
  %i: i32 = Phi i32 0, %next
  %old: i32 = Phi i32 0, %sum
  %scaled: i32 = Mul %old, %n
  %sum: i32 = Add %scaled, i32 1
  %next: i32 = Add %i, i32 1
  %more = Cmp(slt) %next, i32 100
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m, %sum
}
function @prime: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %n: i32) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m: memory = Phi %m0, %m
  %i: i32 = Phi i32 0, %next
  %old: i32 = Phi i32 0, %sum
  %scaled: i32 = Mul %old, %n
  %sum: i32 = Add %scaled, i32 1
  %next: i32 = Add %i, i32 1
  %more = Cmp(slt) %next, i32 101
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m, %sum
}
; listing:
; function @few: fn(i32) -> i32 {
; graph next_number 50
; block %0  ; to %21
;   %1 (memory %2, value 0 %3: i32) = Start
;   %43: i32 = Add %3, i32 1
;   %9: i32 = Mul %3, %43
;   %10: i32 = Add %9, i32 1
;   %17 = Return %2, %10
; block %21 <- %17  ; from %0
;   %22 = End
; ; constants and unused nodes
;   %19 = Const(i32 1)
; }
; function @many: fn(i32) -> i32 {
; block %0  ; to %5
;   %1 (memory %2, value 0 %3: i32) = Start
;   %4 = Jmp
; block %5 <- %4, %50  ; from %0, %5; to %5, %16
;   %7: i32 = Phi i32 0, %69
;   %8: i32 = Phi i32 0, %54
;   %69: i32 = Add %7, i32 4
;   %9: i32 = Mul %3, %8
;   %10: i32 = Add %9, i32 1
;   %31: i32 = Mul %3, %10
;   %32: i32 = Add %31, i32 1
;   %42: i32 = Mul %3, %32
;   %43: i32 = Add %42, i32 1
;   %53: i32 = Mul %3, %43
;   %54: i32 = Add %53, i32 1
;   %55 = Cmp(slt) %69, i32 100
;   %49 (true %50, false %51) = Cond %55
; block %16 <- %51  ; from %5; to %21
;   %17 = Return %2, %54
; block %21 <- %17  ; from %16
;   %22 = End
; ; constants and unused nodes
;   %18 = Const(i32 0)
;   %19 = Const(i32 1)
;   %20 = Const(i32 100)
;   %68 = Const(i32 4)
; }
; function @prime: fn(i32) -> i32 {
; block %0  ; to %5
;   %1 (memory %2, value 0 %3: i32) = Start
;   %4 = Jmp
; block %5 <- %4, %14  ; from %0, %5; to %5, %16
;   %7: i32 = Phi i32 0, %11
;   %8: i32 = Phi i32 0, %10
;   %11: i32 = Add %7, i32 1
;   %9: i32 = Mul %3, %8
;   %10: i32 = Add %9, i32 1
;   %12 = Cmp(slt) %11, i32 101
;   %13 (true %14, false %15) = Cond %12
; block %16 <- %15  ; from %5; to %21
;   %17 = Return %2, %10
; block %21 <- %17  ; from %16
;   %22 = End
; ; constants and unused nodes
;   %18 = Const(i32 0)
;   %19 = Const(i32 1)
;   %20 = Const(i32 101)
; }
