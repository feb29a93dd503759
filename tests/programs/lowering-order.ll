; A vector is rebuilt from an integer that folds back to part of another vector, and a constant branch guards a
; function that exists nowhere.
@format = private constant [4 x i8] c"%d\0A\00"

define <2 x i16> @narrow(<2 x i16> %pair) noinline {
  %word = bitcast <2 x i16> %pair to i32
  %wide = sext i32 %word to i64
  %words = bitcast i64 %wide to <2 x i32>
  %both = call <2 x i32> @same(<2 x i32> %words)
  %low = extractelement <2 x i32> %both, i32 0
  %back = bitcast i32 %low to <2 x i16>
  ret <2 x i16> %back
}

define <2 x i32> @same(<2 x i32> %words) noinline {
  ret <2 x i32> %words
}

define <2 x i32> @widen(i32 %word) noinline {
  %pair = bitcast i32 %word to <2 x i16>
  %doubled = add <2 x i16> %pair, %pair
  %again = bitcast <2 x i16> %doubled to i32
  %wide = sext i32 %again to i64
  %words = bitcast i64 %wide to <2 x i32>
  ret <2 x i32> %words
}

define i32 @main() {
  br i1 false, label %never, label %always
never:
  call void @nowhere()
  br label %always
always:
  %pair = call <2 x i16> @narrow(<2 x i16> <i16 3, i16 1>)
  %word = bitcast <2 x i16> %pair to i32
  %words = call <2 x i32> @widen(i32 %word)
  %low = extractelement <2 x i32> %words, i32 0
  call i32 (ptr, ...) @printf(ptr @format, i32 %low)
  ret i32 0
}

declare i32 @printf(ptr, ...)
declare void @nowhere()
