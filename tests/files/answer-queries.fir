firth 2

; The destination has 12 bytes left, so the test holds for every valid answer. The exact one removes the branch.
; passes: answer-queries
; run: fits(4) = i32 4
global @buffer: [16 x i8], initialiser zero
function @fits: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  %rest = Offset @buffer, i32 4
  %room: i32 = ObjectSize %rest
  %enough = Cmp(uge) %room, i32 12
  (true %yes, false %no) = Cond %enough
block %fine <- %yes
  Return %m0, %x
block %overflow <- %no
  Return %m0, i32 -1
}
; listing:
; function @fits: fn(i32) -> i32 {
; graph next_number 22
; block %0  ; to %18
;   %1 (memory %2, value 0 %3: i32) = Start
;   %11 = Return %2, %3
; block %18 <- %11  ; from %0
;   %19 = End
; }
