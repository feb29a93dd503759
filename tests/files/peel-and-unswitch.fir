firth 1

; `first` tests for its first iteration, which is peeled. `fixed` tests an invariant, and gets two loops.
; passes: peel-loops,unswitch-loops,fold,simplify-cfg,dead-code
; run: first(1) = i32 100
; run: first(4) = i32 106
; run: fixed(3) = i32 300
; run: fixed(5) = i32 10
function @first: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %n: i32) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m: memory = Phi %m0, %m
  %i: i32 = Phi i32 0, %next
  %old: i32 = Phi i32 0, %sum
  %test = Cmp(eq) %i, i32 0
  (true %yes, false %no) = Cond %test
block %then <- %yes
  %joined = Jmp
block %latch <- %joined, %no
  %part: i32 = Phi i32 100, %i
  %sum: i32 = Add %old, %part
  %next: i32 = Add %i, i32 1
  %more = Cmp(slt) %next, %n
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m, %sum
}
function @fixed: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %n: i32) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m: memory = Phi %m0, %m
  %i: i32 = Phi i32 0, %next
  %old: i32 = Phi i32 0, %sum
  %test = Cmp(eq) %n, i32 3
  (true %yes, false %no) = Cond %test
block %then <- %yes
  %joined = Jmp
block %latch <- %joined, %no
  %part: i32 = Phi i32 100, %i
  %sum: i32 = Add %old, %part
  %next: i32 = Add %i, i32 1
  %more = Cmp(slt) %next, %n
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m, %sum
}
; listing:
; function @first: fn(i32) -> i32 {
; graph next_number 56
; block %0  ; to %5, %23
;   %1 (memory %2, value 0 %3: i32) = Start
;   %47 = Cmp(sgt) %3, i32 1
;   %41 (true %42, false %43) = Cond %47
; block %5 <- %42, %21  ; from %0, %5; to %5, %23
;   %7: i32 = Phi i32 1, %18
;   %8: i32 = Phi i32 100, %17
;   %18: i32 = Add %7, i32 1
;   %17: i32 = Add %7, %8
;   %19 = Cmp(sgt) %3, %18
;   %20 (true %21, false %22) = Cond %19
; block %23 <- %22, %43  ; from %5, %0; to %28
;   %48: i32 = Phi %7, i32 100
;   %49: i32 = Phi %8, i32 0
;   %50: i32 = Add %48, %49
;   %24 = Return %2, %50
; block %28 <- %24  ; from %23
;   %29 = End
; ; constants and unused nodes
;   %25 = Const(i32 0)
;   %26 = Const(i32 100)
;   %27 = Const(i32 1)
; }
; function @fixed: fn(i32) -> i32 {
; graph next_number 60
; block %0  ; to %5, %31
;   %1 (memory %2, value 0 %3: i32) = Start
;   %9 = Cmp(eq) %3, i32 3
;   %49 (true %50, false %51) = Cond %9
; block %5 <- %50, %21  ; from %0, %5; to %5, %23
;   %7: i32 = Phi i32 0, %18
;   %8: i32 = Phi i32 0, %17
;   %18: i32 = Add %7, i32 1
;   %17: i32 = Add %8, i32 100
;   %19 = Cmp(sgt) %3, %18
;   %20 (true %21, false %22) = Cond %19
; block %31 <- %43, %51  ; from %31, %0; to %31, %23
;   %33: i32 = Phi %45, i32 0
;   %34: i32 = Phi %46, i32 0
;   %45: i32 = Add %33, i32 1
;   %46: i32 = Add %33, %34
;   %47 = Cmp(sgt) %3, %45
;   %42 (true %43, false %44) = Cond %47
; block %23 <- %22, %44  ; from %5, %31; to %29
;   %52: i32 = Phi i32 100, %33
;   %53: i32 = Phi %8, %34
;   %54: i32 = Add %52, %53
;   %24 = Return %2, %54
; block %29 <- %24  ; from %23
;   %30 = End
; ; constants and unused nodes
;   %25 = Const(i32 0)
;   %26 = Const(i32 3)
;   %27 = Const(i32 100)
;   %28 = Const(i32 1)
; }
