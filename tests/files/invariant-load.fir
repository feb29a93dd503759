firth 1

; Rotation puts the body at the top of the loop, from where the invariant load can leave. The counter's slot becomes a Phi.
; passes: replace-scalars,rotate-loops,fold,forward-loads,simplify-cfg,dead-code
; run: start(0) = i32 0
; run: start(10) = i32 12
function @count: fn(ptr, i32) -> i32 {
block %entry
  (memory %m0, value 0 %step: ptr, value 1 %limit: i32) = Start
  %total = Slot(type i32, align 4)
  (memory %m1) = Store(mode i32, align 4) %m0, %total, i32 0
  %enter = Jmp
block %test <- %enter, %again
  %m2: memory = Phi %m1, %m5
  (memory %m3, value 0 %now: i32) = Load(mode i32, align 4) %m2, %total
  %below = Cmp(slt) %now, %limit
  (true %go, false %stop) = Cond %below
block %body <- %go
  (memory %m4, value 0 %size: i32) = Load(mode i32, align 4) %m3, %step
  %next: i32 = Add %now, %size
  (memory %m5) = Store(mode i32, align 4) %m4, %total, %next
  %again = Jmp
block %done <- %stop
  Return %m3, %now
}
function @start: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %limit: i32) = Start
  %step = Slot(type i32, align 4)
  (memory %m1) = Store(mode i32, align 4) %m0, %step, i32 3
  (memory %m2, value 0 %total: i32) = Call(signature fn(ptr, i32) -> i32) %m1, @count, %step, %limit
  Return %m2, %total
}
; listing:
; function @count: fn(ptr, i32) -> i32 {
; block %0  ; to %53, %26
;   %1 (memory %2, value 0 %3: ptr, value 1 %4: i32) = Start
;   %46 = Cmp(sgt) %4, i32 0
;   %42 (true %43, false %44) = Cond %46
; block %53 <- %43  ; from %0; to %18
;   %55 (memory %56, value 0 %57: i32) = Load(mode i32, align 4) %2, %3
;   %54 = Jmp
; block %18 <- %16, %54  ; from %18, %53; to %18, %26
;   %47: memory = Phi %47, %56
;   %48: i32 = Phi %49, i32 0
;   %49: i32 = Add %57, %48
;   %14 = Cmp(sgt) %4, %49
;   %15 (true %16, false %17) = Cond %14
; block %26 <- %17, %44  ; from %18, %0; to %29
;   %50: i32 = Phi %49, i32 0
;   %51: memory = Phi %47, %2
;   %27 = Return %51, %50
; block %29 <- %27  ; from %26
;   %30 = End
; ; constants and unused nodes
;   %28 = Const(i32 0)
; }
; function @start: fn(i32) -> i32 {
; block %0  ; to %13
;   %1 (memory %2, value 0 %3: i32) = Start
;   %4 = Slot(type i32, align 4)
;   %5 (memory %6) = Store(mode i32, align 4) %2, %4, i32 3
;   %7 (memory %8, value 0 %9: i32) = Call(signature fn(ptr, i32) -> i32) %6, @count, %4, %3
;   %10 = Return %8, %9
; block %13 <- %10  ; from %0
;   %14 = End
; ; constants and unused nodes
;   %11 = Const(i32 3)
;   %12 = SymConst(@count)
; }
