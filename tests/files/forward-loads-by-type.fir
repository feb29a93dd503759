firth 1

; A store to another field of a struct, or of another type, leaves a loaded value good. One of a char does not.
; passes: forward-loads
; run: twice(5) = i32 413
alias_types [(name "C"), (name "char", members [[0, 0]]), (name "int", members [[0, 1]]),
  (name "short", members [[0, 1]]), (name "pair", members [[0, 2], [4, 2]])]
alias_tags [(base 4, access 2), (base 4, access 2, offset 4), (base 3, access 3), (base 1, access 1), (base 2, access 2)]
function @sum: fn(ptr, ptr, ptr, ptr) -> i32 {
block %entry
  (memory %m0, value 0 %first: ptr, value 1 %second: ptr, value 2 %short: ptr, value 3 %any: ptr) = Start
  (memory %m1, value 0 %a: i32) = Load(mode i32, align 4, tag 0) %m0, %first
  (memory %m2) = Store(mode i32, align 4, tag 1) %m1, %second, i32 1
  (memory %m3) = Store(mode i16, align 2, tag 2) %m2, %short, i16 2
  (memory %m4, value 0 %forwarded: i32) = Load(mode i32, align 4, tag 0) %m3, %first
  (memory %m5) = Store(mode i8, align 1, tag 3) %m4, %any, i8 3
  (memory %m6, value 0 %after_char: i32) = Load(mode i32, align 4, tag 0) %m5, %first
  (memory %m7) = Store(mode i32, align 4, tag 4) %m6, %any, i32 400
  (memory %m8, value 0 %after_int: i32) = Load(mode i32, align 4, tag 0) %m7, %first
  %s1: i32 = Add %a, %forwarded
  %s2: i32 = Add %s1, %after_char
  %s3: i32 = Add %s2, %after_int
  Return %m8, %s3
}
function @twice: fn(i32) -> i32 {
block %entry
  (memory %m0, value 0 %x: i32) = Start
  %pair = Slot(type [3 x i32], align 4)
  %second = Offset %pair, i32 4
  %short = Offset %pair, i32 8
  (memory %m1) = Store(mode i32, align 4) %m0, %pair, %x
  (memory %m2, value 0 %sum: i32) = Call(signature fn(ptr, ptr, ptr, ptr) -> i32) %m1, @sum, %pair, %second, %short, %pair
  Return %m2, %sum
}
; listing:
; function @sum: fn(ptr, ptr, ptr, ptr) -> i32 {
; block %0  ; to %35
;   %1 (memory %2, value 0 %3: ptr, value 1 %4: ptr, value 2 %5: ptr, value 3 %6: ptr) = Start
;   %7 (memory %8, value 0 %9: i32) = Load(mode i32, align 4, tag 0) %2, %3
;   %10 (memory %11) = Store(mode i32, align 4, tag 1) %8, %4, i32 1
;   %12 (memory %13) = Store(mode i16, align 2, tag 2) %11, %5, i16 2
;   %17 (memory %18) = Store(mode i8, align 1, tag 3) %13, %6, i8 3
;   %19 (memory %20, value 0 %21: i32) = Load(mode i32, align 4, tag 0) %18, %3
;   %22 (memory %23) = Store(mode i32, align 4, tag 4) %20, %6, i32 400
;   %24 (memory %25, value 0 %26: i32) = Load(mode i32, align 4, tag 0) %23, %3
;   %27: i32 = Add %9, %9
;   %28: i32 = Add %27, %21
;   %29: i32 = Add %28, %26
;   %30 = Return %25, %29
; block %35 <- %30  ; from %0
;   %36 = End
; ; constants and unused nodes
;   %31 = Const(i32 1)
;   %32 = Const(i16 2)
;   %33 = Const(i8 3)
;   %34 = Const(i32 400)
; }
; function @twice: fn(i32) -> i32 {
; block %0  ; to %16
;   %1 (memory %2, value 0 %3: i32) = Start
;   %4 = Slot(type [3 x i32], align 4)
;   %7 (memory %8) = Store(mode i32, align 4) %2, %4, %3
;   %5 = Offset %4, i32 4
;   %6 = Offset %4, i32 8
;   %9 (memory %10, value 0 %11: i32) = Call(signature fn(ptr, ptr, ptr, ptr) -> i32) %8, @sum, %4, %5, %6, %4
;   %12 = Return %10, %11
; block %16 <- %12  ; from %0
;   %17 = End
; ; constants and unused nodes
;   %13 = Const(i32 4)
;   %14 = Const(i32 8)
;   %15 = SymConst(@sum)
; }
