firth 1

; Remainders that are only tested for zero are not computed. 14 and -6 are differences of powers of two; 11 is not.
; passes: lower-division,lower-multiplication,dead-code
; run: by_eight(-16) = i32 1
; run: by_eight(-12) = i32 0
; run: by_twelve(-36) = i32 1
; run: by_twelve(-30) = i32 0
; run: by_twelve(9223372036854775800) = i32 1
; run: by_twelve(-9223372036854775808) = i32 0
; run: by_seven(-2) = i32 0
; run: by_seven(-1) = i32 1
; run: products(-5) = i32 4620
function @by_eight: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  (memory %m1, value 0 %rest: i32) = Mod(signed) %m0, %x, i32 8
  %divides = Cmp(eq) %rest, i32 0
  %result: i32 = ZExt %divides
  Return %m1, %result
}
function @by_twelve: fn(i64) -> i32 {
block %entry
  (memory %m0, value 0 %x: i64) = Start
  (memory %m1, value 0 %rest: i64) = Mod(signed) %m0, %x, i64 -12
  %divides = Cmp(eq) %rest, i64 0
  %result: i32 = ZExt %divides
  Return %m1, %result
}
function @by_seven: fn(i64) -> i32 {
block %entry
  (memory %m0, value 0 %x: i64) = Start
  (memory %m1, value 0 %rest: i64) = Mod(unsigned) %m0, %x, i64 7
  %leaves = Cmp(ne) %rest, i64 0
  %result: i32 = ZExt %leaves
  Return %m1, %result
}
function @products: fn(i32) -> i32 {
block %entry
  (memory %m, value 0 %x: i32) = Start
  %a: i32 = Mul %x, i32 14
  %b: i32 = Mul %a, i32 -6
  %c: i32 = Mul %b, i32 11
  Return %m, %c
}
; listing:
; function @by_eight: fn(i32) -> i32 {
; block %0  ; to %12
;   %1 (memory %2, value 0 %3: i32) = Start
;   %15: i32 = And %3, i32 7
;   %7 = Cmp(eq) %15, i32 0
;   %8: i32 = ZExt %7
;   %9 = Return %2, %8
; block %12 <- %9  ; from %0
;   %13 = End
; ; constants and unused nodes
;   %11 = Const(i32 0)
;   %14 = Const(i32 7)
; }
; function @by_twelve: fn(i64) -> i32 {
; block %0  ; to %12
;   %1 (memory %2, value 0 %3: i64) = Start
;   %14 = Cmp(slt) %3, i64 0
;   %15: i64 = Neg %3
;   %16: i64 = Mux %14, %15, %3
;   %18: i64 = Mul %16, i64 -6148914691236517205
;   %20: i64 = Rotr %18, i64 2
;   %22 = Cmp(ule) %20, i64 1537228672809129301
;   %8: i32 = ZExt %22
;   %9 = Return %2, %8
; block %12 <- %9  ; from %0
;   %13 = End
; ; constants and unused nodes
;   %11 = Const(i64 0)
;   %17 = Const(i64 -6148914691236517205)
;   %19 = Const(i64 2)
;   %21 = Const(i64 1537228672809129301)
; }
; function @by_seven: fn(i64) -> i32 {
; block %0  ; to %12
;   %1 (memory %2, value 0 %3: i64) = Start
;   %15: i64 = Mul %3, i64 7905747460161236407
;   %17 = Cmp(ugt) %15, i64 2635249153387078802
;   %8: i32 = ZExt %17
;   %9 = Return %2, %8
; block %12 <- %9  ; from %0
;   %13 = End
; ; constants and unused nodes
;   %14 = Const(i64 7905747460161236407)
;   %16 = Const(i64 2635249153387078802)
; }
; function @products: fn(i32) -> i32 {
; block %0  ; to %11
;   %1 (memory %2, value 0 %3: i32) = Start
;   %14: i32 = Shl %3, i32 4
;   %16: i32 = Shl %3, i32 1
;   %17: i32 = Sub %14, %16
;   %18: i32 = Shl %17, i32 1
;   %20: i32 = Shl %17, i32 3
;   %21: i32 = Sub %18, %20
;   %6: i32 = Mul %21, i32 11
;   %7 = Return %2, %6
; block %11 <- %7  ; from %0
;   %12 = End
; ; constants and unused nodes
;   %10 = Const(i32 11)
;   %13 = Const(i32 4)
;   %15 = Const(i32 1)
;   %19 = Const(i32 3)
; }
