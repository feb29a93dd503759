firth 1

; Adding 0.0 changes -0.0, so that sum must stay. The product of two constants need not.
; passes: fold,dead-code
; run: shift(-0.0) = f64 0.0
; run: shift(2.5) = f64 2.5
function @shift: fn(f64) -> f64 {
block %entry
  (memory %memory, value 0 %x: f64) = Start
  %zero: f64 = FMul f64 0.0, f64 3.0
  %sum: f64 = FAdd %x, %zero
  Return %memory, %sum
}
; listing:
; function @shift: fn(f64) -> f64 {
; block %0  ; to %9
;   %1 (memory %2, value 0 %3: f64) = Start
;   %5: f64 = FAdd %3, f64 0.0
;   %6 = Return %2, %5
; block %9 <- %6  ; from %0
;   %10 = End
; ; constants and unused nodes
;   %7 = Const(f64 0.0)
; }
