firth 1

; The first loop leaves straight for the header of the second. Both are rotated.
; passes: rotate-loops,fold,simplify-cfg,dead-code
; run: twice(0) = i32 0
; run: twice(10) = i32 -1
function @twice: fn(i32) -> i32 {
block %entry
  (memory %m, value 0 %n: i32) = Start
  %enter = Jmp
block %first <- %enter, %again
  %i: i32 = Phi i32 0, %up
  %below = Cmp(slt) %i, %n
  (true %go, false %onward) = Cond %below
block %rise <- %go
  %up: i32 = Add %i, i32 7
  %again = Jmp
block %second <- %onward, %back
  %j: i32 = Phi %i, %down
  %above = Cmp(sgt) %j, i32 0
  (true %stay, false %stop) = Cond %above
block %fall <- %stay
  %down: i32 = Add %j, i32 -3
  %back = Jmp
block %done <- %stop
  Return %m, %j
}
; listing:
; function @twice: fn(i32) -> i32 {
; graph next_number 53
; block %0  ; to %11, %23
;   %1 (memory %2, value 0 %3: i32) = Start
;   %37 = Cmp(sgt) %3, i32 0
;   %34 (true %35, false %36) = Cond %37
; block %11 <- %9, %35  ; from %11, %0; to %11, %30
;   %38: i32 = Phi %39, i32 0
;   %39: i32 = Add %38, i32 7
;   %7 = Cmp(sgt) %3, %39
;   %8 (true %9, false %10) = Cond %7
; block %30 <- %10  ; from %11; to %20, %23
;   %46 = Cmp(sgt) %39, i32 0
;   %43 (true %44, false %45) = Cond %46
; block %20 <- %18, %44  ; from %20, %30; to %20, %23
;   %47: i32 = Phi %48, %39
;   %48: i32 = Add %47, i32 -3
;   %16 = Cmp(sgt) %48, i32 0
;   %17 (true %18, false %19) = Cond %16
; block %23 <- %19, %45, %36  ; from %20, %30, %0; to %28
;   %49: i32 = Phi %48, %39, i32 0
;   %24 = Return %2, %49
; block %28 <- %24  ; from %23
;   %29 = End
; ; constants and unused nodes
;   %25 = Const(i32 0)
;   %26 = Const(i32 7)
;   %27 = Const(i32 -3)
; }
