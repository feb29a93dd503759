firth 1

; A branch on a constant goes, with the Phi that joined its arms.
; passes: fold,simplify-cfg,dead-code
; run: pick(4, 9) = i32 9
function @pick: fn(i32, i32) -> i32 {
block %entry
  (memory %memory, value 0 %x: i32, value 1 %y: i32) = Start
  %less = Cmp(ult) i32 -1, i32 1
  (true %yes, false %no) = Cond %less
block %join <- %yes, %no
  %result: i32 = Phi %x, %y
  Return %memory, %result
}
; listing:
; function @pick: fn(i32, i32) -> i32 {
; graph next_number 18
; block %0  ; to %14
;   %1 (memory %2, value 1 %4: i32) = Start
;   %11 = Return %2, %4
; block %14 <- %11  ; from %0
;   %15 = End
; }
