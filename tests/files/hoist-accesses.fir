firth 1

; The division and the store leave `total`. In `mixed` the other load may read the stored place, so nothing moves.
; passes: hoist-accesses,fold,simplify-cfg,dead-code
; run: total(4, 2) = i32 11
; run: mixed(3) = i32 27
global @table: [8 x i32], initialiser [3, 1, 4, 1, 5, 9, 2, 6]
function @total: fn(i32, i32) -> i32 {
block %entry
  (memory %m0, value 0 %n: i32, value 1 %d: i32) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m: memory = Phi %m0, %m3
  %i: i32 = Phi i32 0, %next
  (memory %m1, value 0 %x: i32) = Load(mode i32, align 4) %m, @table
  (memory %m2, value 0 %q: i32) = Div(signed) %m1, %n, %d
  %sum: i32 = Add %x, %q
  (memory %m3) = Store(mode i32, align 4) %m2, @table, %sum
  %next: i32 = Add %i, i32 1
  %more = Cmp(slt) %next, %n
  (true %again, false %stop) = Cond %more
block %done <- %stop
  %last: ptr = Offset @table, i32 0
  (memory %end, value 0 %seen: i32) = Load(mode i32, align 4) %m3, %last
  Return %end, %seen
}
function @mixed: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %n: i32) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m: memory = Phi %m0, %m3
  %i: i32 = Phi i32 0, %next
  (memory %m1, value 0 %x: i32) = Load(mode i32, align 4) %m, @table
  %at_offset: i32 = Shl %i, i32 2
  %at: ptr = Offset @table, %at_offset
  (memory %m2, value 0 %y: i32) = Load(mode i32, align 4) %m1, %at
  %sum: i32 = Add %x, %y
  (memory %m3) = Store(mode i32, align 4) %m2, @table, %sum
  %next: i32 = Add %i, i32 1
  %more = Cmp(slt) %next, %n
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m3, %sum
}
; listing:
; function @total: fn(i32, i32) -> i32 {
; graph next_number 43
; block %0  ; to %6
;   %1 (memory %2, value 0 %3: i32, value 1 %4: i32) = Start
;   %12 (memory %13, value 0 %14: i32) = Div(signed) %2, %3, %4
;   %34 (memory %36, value 0 %35: i32) = Load(mode i32, align 4) %13, @table
;   %5 = Jmp
; block %6 <- %5, %21  ; from %0, %6; to %6, %38
;   %8: i32 = Phi i32 0, %18
;   %37: i32 = Phi %35, %15
;   %18: i32 = Add %8, i32 1
;   %15: i32 = Add %14, %37
;   %19 = Cmp(sgt) %3, %18
;   %20 (true %21, false %22) = Cond %19
; block %38 <- %22  ; from %6; to %32
;   %40 (memory %41) = Store(mode i32, align 4) %36, @table, %15
;   %25 (memory %26, value 0 %27: i32) = Load(mode i32, align 4) %41, @table
;   %28 = Return %26, %27
; block %32 <- %28  ; from %38
;   %33 = End
; ; constants and unused nodes
;   %29 = Const(i32 0)
;   %30 = SymConst(@table)
;   %31 = Const(i32 1)
; }
; function @mixed: fn(i32) -> i32 {
; block %0  ; to %5
;   %1 (memory %2, value 0 %3: i32) = Start
;   %8 (memory %9, value 0 %10: i32) = Load(mode i32, align 4) %2, @table
;   %4 = Jmp
; block %5 <- %4, %22  ; from %0, %5; to %5, %24
;   %6: memory = Phi %9, %18
;   %7: i32 = Phi i32 0, %19
;   %32: i32 = Phi %10, %16
;   %11: i32 = Shl %7, i32 2
;   %12 = Offset @table, %11
;   %13 (memory %14, value 0 %15: i32) = Load(mode i32, align 4) %6, %12
;   %16: i32 = Add %15, %32
;   %17 (memory %18) = Store(mode i32, align 4) %14, @table, %16
;   %19: i32 = Add %7, i32 1
;   %20 = Cmp(sgt) %3, %19
;   %21 (true %22, false %23) = Cond %20
; block %24 <- %23  ; from %5; to %30
;   %25 = Return %18, %16
; block %30 <- %25  ; from %24
;   %31 = End
; ; constants and unused nodes
;   %26 = Const(i32 0)
;   %27 = SymConst(@table)
;   %28 = Const(i32 2)
;   %29 = Const(i32 1)
; }
