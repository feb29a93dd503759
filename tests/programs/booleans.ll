; Only `zeroext` says what is above the lowest bit of an `i1` that another function hands over.
@format = private constant [19 x i8] c"%d %d %d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)
declare i1 @six()
declare i32 @echo(i1 signext)

define i32 @widen(i1 signext %flag) noinline {
  %word = zext i1 %flag to i32
  ret i32 %word
}

define i32 @pass_on(i1 signext %flag) noinline {
  %word = call i32 @echo(i1 signext %flag)
  ret i32 %word
}

define i32 @from_stack([4 x i32] %filler, i1 signext %flag) noinline {
  %other = xor i1 %flag, true
  %word = select i1 %other, i32 5, i32 6
  ret i32 %word
}

define signext i1 @truth() noinline {
  ret i1 true
}

declare { i1, i32 } @six_and_seven()

define i32 @main() {
  %a = call i32 @widen(i1 signext true)
  %b = call i32 @pass_on(i1 signext true)
  %c = call i32 @from_stack([4 x i32] zeroinitializer, i1 signext true)
  %true = call signext i1 @truth()
  %d = zext i1 %true to i32
  %even = call i1 @six()
  %e = zext i1 %even to i32
  %pair = call { i1, i32 } @six_and_seven()
  %first = extractvalue { i1, i32 } %pair, 0
  %f = zext i1 %first to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f)
  ret i32 0
}
