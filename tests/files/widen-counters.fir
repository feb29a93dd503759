firth 1

; The counter of `below` cannot wrap, and is widened. That of `until` may, and stays as it is.
; passes: widen-counters,fold,dead-code
; run: below(-3, 5)
; run: below(120, 127)
; run: below(5, -3)
; run: until(120, -120)
function @below: fn(i8, i8) -> i32 {
block %entry
  (memory %m, value 0 %from: i8, value 1 %to: i8) = Start
  %any = Cmp(slt) %from, %to
  (true %enter, false %skip) = Cond %any
block %loop <- %enter, %again
  %i: i8 = Phi %from, %next
  %old: i32 = Phi i32 0, %sum
  %signed: i32 = SExt %i
  %unsigned: i32 = ZExt %i
  %product: i32 = Mul %signed, %unsigned
  %sum: i32 = Add %old, %product
  %next: i8 = Add %i, i8 1
  %more = Cmp(slt) %next, %to
  (true %again, false %stop) = Cond %more
block %done <- %skip, %stop
  %result: i32 = Phi i32 0, %sum
  Return %m, %result
}
function @until: fn(i8, i8) -> i32 {
block %entry
  (memory %m, value 0 %from: i8, value 1 %to: i8) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %i: i8 = Phi %from, %next
  %old: i32 = Phi i32 0, %sum
  %signed: i32 = SExt %i
  %sum: i32 = Add %old, %signed
  %next: i8 = Add %i, i8 1
  %more = Cmp(ne) %next, %to
  (true %again, false %stop) = Cond %more
block %done <- %stop
  Return %m, %sum
}
; listing:
