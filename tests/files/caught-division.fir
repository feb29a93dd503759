firth 1

; The exception edge of a division becomes a test of the divisor.
; passes: lower-exceptions
; run: ratio(7, 2) = i32 3
; run: ratio(7, 0) = i32 -1
function @ratio: fn(i32, i32) -> i32 {
block %entry
  (memory %m0, value 0 %x: i32, value 1 %y: i32) = Start
  (memory %m1, value 0 %quotient: i32, regular %fine, exception %failed) = Div(unsigned) %m0, %x, %y
block %join <- %fine, %failed
  %result: i32 = Phi %quotient, i32 -1
  Return %m1, %result
}
; listing:
; function @ratio: fn(i32, i32) -> i32 {
; block %0  ; to %21, %23
;   %1 (memory %2, value 0 %3: i32, value 1 %4: i32) = Start
;   %17 = Cmp(ne) %4, i32 0
;   %18 (true %19, false %20) = Cond(0.999) %17
; block %21 <- %19  ; from %0; to %10
;   %5 (memory %6, value 0 %7: i32) = Div(unsigned) %2, %3, %4
;   %22 = Jmp
; block %23 <- %20  ; from %0; to %10
;   %24 = Jmp
; block %10 <- %22, %24  ; from %21, %23; to %14
;   %11: i32 = Phi %7, i32 -1
;   %26: memory = Phi %6, %2
;   %12 = Return %26, %11
; block %14 <- %12  ; from %10
;   %15 = End
; ; constants and unused nodes
;   %13 = Const(i32 -1)
;   %16 = Const(i32 0)
; }
