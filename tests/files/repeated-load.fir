firth 1

; The second load repeats the first. The third follows a store, and does not.
; passes: number-values,dead-code
; run: swap(10) = i32 -8
; run: swap(0) = i32 20
global @cell: i32, initialiser 1

function @swap: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  (memory %m1, value 0 %first: i32) = Load(mode i32, align 4) %m0, @cell
  (memory %m2, value 0 %second: i32) = Load(mode i32, align 4) %m1, @cell
  (memory %m3) = Store(mode i32, align 4) %m2, @cell, %x
  (memory %m4, value 0 %third: i32) = Load(mode i32, align 4) %m3, @cell
  %old: i32 = Add %first, %second
  %result: i32 = Sub %old, %third
  Return %m4, %result
}
; listing:
; function @swap: fn(i32) -> i32 {
; block %0  ; to %19
;   %1 (memory %2, value 0 %3: i32) = Start
;   %4 (memory %5, value 0 %6: i32) = Load(mode i32, align 4) %2, @cell
;   %10 (memory %11) = Store(mode i32, align 4) %5, @cell, %3
;   %12 (memory %13, value 0 %14: i32) = Load(mode i32, align 4) %11, @cell
;   %15: i32 = Add %6, %6
;   %16: i32 = Sub %15, %14
;   %17 = Return %13, %16
; block %19 <- %17  ; from %0
;   %20 = End
; ; constants and unused nodes
;   %18 = SymConst(@cell)
; }
