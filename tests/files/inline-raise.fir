firth 1

; The `Raise` of the inlined body becomes a jump to the handler, which sees the store before it.
; passes: inline-always,simplify-cfg
; run: guarded(3) = i32 3
; run: guarded(-3) = i32 100
global @errors: i32, initialiser 0
function @checked: fn(i32) -> i32, linkage internal, inlining always {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  %negative = Cmp(slt) %x, i32 0
  (true %bad, false %good) = Cond %negative
block %fail <- %bad
  (memory %m1) = Store(mode i32, align 4) %m0, @errors, i32 100
  Raise %m1, @errors
block %pass <- %good
  Return %m0, %x
}
function @guarded: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  (memory %m1, value 0 %y: i32, regular %fine, exception %raised, thrown %thrown: ptr) = Call(signature fn(i32) -> i32) %m0, @checked, %x
block %returned <- %fine
  Return %m1, %y
block %handler <- %raised
  (memory %m2, value 0 %code: i32) = Load(mode i32, align 4) %m1, %thrown
  Return %m2, %code
}
; listing:
; function @guarded: fn(i32) -> i32 {
; graph next_number 43
; block %0  ; to %31, %10
;   %1 (memory %2, value 0 %3: i32) = Start
;   %38 = Cmp(slt) %3, i32 0
;   %28 (true %29, false %30) = Cond %38
; block %31 <- %29  ; from %0; to %18
;   %32 (memory %33) = Store(mode i32, align 4) %2, @errors, i32 100
;   %13 (memory %14, value 0 %15: i32) = Load(mode i32, align 4) %33, @errors
;   %16 = Return %14, %15
; block %10 <- %30  ; from %0; to %18
;   %11 = Return %2, %3
; block %18 <- %11, %16  ; from %10, %31
;   %19 = End
; ; constants and unused nodes
;   %37 = Const(i32 0)
;   %39 = SymConst(@errors)
;   %40 = Const(i32 100)
; }
