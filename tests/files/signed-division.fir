firth 1

; A signed division rounds towards zero, which a shift alone does not.
; passes: lower-division
; run: quarter(7) = i32 1
; run: quarter(-7) = i32 -1
; run: quarter(-2147483648) = i32 -536870912
function @quarter: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  (memory %m1, value 0 %quotient: i32) = Div(signed) %m0, %x, i32 4
  Return %m1, %quotient
}
; listing:
; function @quarter: fn(i32) -> i32 {
; block %0  ; to %9
;   %1 (memory %2, value 0 %3: i32) = Start
;   %12: i32 = AShr %3, i32 31
;   %14: i32 = LShr %12, i32 30
;   %15: i32 = Add %3, %14
;   %17: i32 = AShr %15, i32 2
;   %7 = Return %2, %17
; block %9 <- %7  ; from %0
;   %10 = End
; ; constants and unused nodes
;   %8 = Const(i32 4)
;   %11 = Const(i32 31)
;   %13 = Const(i32 30)
;   %16 = Const(i32 2)
; }
