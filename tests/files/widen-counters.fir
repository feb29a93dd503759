firth 1

; The counter of `below` cannot wrap, and is widened. That of `until` may, and stays as it is.
; passes: widen-counters,fold,dead-code
; run: below(-3, 5) = i32 -1492
; run: below(120, 127) = i32 105931
; run: below(5, -3) = i32 0
; run: until(120, -120) = i32 -8
function @below: fn(i8, i8) -> i32 {
block %entry
  (memory %m, value 0 %from: i8, value 1 %to: i8) = Start
  %any = Cmp(slt) %from, %to
  (true %enter, false %skip) = Cond %any
block %loop <- %enter, %again
  %i: i8 = Phi %from, %next
  %old: i32 = Phi i32 0, %sum
  %signed: i32 = SExt %i
  %unsigned: i32 = ZExt %i
  %product: i32 = Mul %signed, %unsigned
  %sum: i32 = Add %old, %product
  %next: i8 = Add %i, i8 1
  %more = Cmp(slt) %next, %to
  (true %again, false %stop) = Cond %more
block %done <- %skip, %stop
  %result: i32 = Phi i32 0, %sum
  Return %m, %result
}
function @until: fn(i8, i8) -> i32 {
block %entry
  (memory %m, value 0 %from: i8, value 1 %to: i8) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %i: i8 = Phi %from, %next
  %old: i32 = Phi i32 0, %sum
  %signed: i32 = SExt %i
  %sum: i32 = Add %old, %signed
  %next: i8 = Add %i, i8 1
  %more = Cmp(ne) %next, %to
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m, %sum
}
; listing:
; function @below: fn(i8, i8) -> i32 {
; block %0  ; to %9, %21
;   %1 (memory %2, value 0 %3: i8, value 1 %4: i8) = Start
;   %28: i32 = SExt %3
;   %5 = Cmp(slt) %3, %4
;   %6 (true %7, false %8) = Cond %5
; block %9 <- %7, %19  ; from %0, %9; to %9, %21
;   %11: i32 = Phi i32 0, %15
;   %30: i32 = Phi %28, %31
;   %35: i8 = Trunc %30
;   %13: i32 = ZExt %35
;   %14: i32 = Mul %13, %30
;   %15: i32 = Add %11, %14
;   %31: i32 = Add %30, i32 1
;   %32: i32 = SExt %4
;   %33 = Cmp(ne) %31, %32
;   %18 (true %19, false %20) = Cond %33
; block %21 <- %8, %20  ; from %0, %9; to %26
;   %22: i32 = Phi i32 0, %15
;   %23 = Return %2, %22
; block %26 <- %23  ; from %21
;   %27 = End
; ; constants and unused nodes
;   %24 = Const(i32 0)
;   %29 = Const(i32 1)
; }
; function @until: fn(i8, i8) -> i32 {
; block %0  ; to %6
;   %1 (memory %2, value 0 %3: i8, value 1 %4: i8) = Start
;   %5 = Jmp
; block %6 <- %5, %14  ; from %0, %6; to %6, %16
;   %7: i8 = Phi %3, %11
;   %8: i32 = Phi i32 0, %10
;   %11: i8 = Add %7, i8 1
;   %9: i32 = SExt %7
;   %10: i32 = Add %8, %9
;   %12 = Cmp(ne) %4, %11
;   %13 (true %14, false %15) = Cond %12
; block %16 <- %15  ; from %6; to %20
;   %17 = Return %2, %10
; block %20 <- %17  ; from %16
;   %21 = End
; ; constants and unused nodes
;   %18 = Const(i32 0)
;   %19 = Const(i8 1)
; }
