firth 1

; A shift of 64 bits carries from the low word into the high one.
; passes: lower-wide
; run: scale(4026531841) = i64 64424509456
; run: scale(-1) = i64 -16
function @scale: fn(i64) -> i64 {
block %entry
  (memory %memory, value 0 %x: i64) = Start
  %shifted: i64 = Shl %x, i64 4
  Return %memory, %shifted
}
; listing:
; function @scale: fn(i64) -> i64 {
; block %0  ; to %7
;   %1 (memory %2, value 0 %3: i64) = Start
;   %9: i32 = Trunc %3
;   %13: i32 = Shl %9, i32 4
;   %10: i32 = High %3
;   %14: i32 = Shl %10, i32 4
;   %16: i32 = LShr %9, i32 28
;   %17: i32 = Or %14, %16
;   %18: i64 = Concat %13, %17
;   %5 = Return %2, %18
; block %7 <- %5  ; from %0
;   %8 = End
; ; constants and unused nodes
;   %11 = Const(i32 4)
;   %15 = Const(i32 28)
; }
