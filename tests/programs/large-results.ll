; A result that is too large for the registers lies in memory as its type does, and nothing beyond it is written.
%mixed = type { i1, i8, i16, i64, float, double, i8 }
%packed = type <{ i8, i32, i16, double, i64, float }>
%bytes = type [7 x i8]

declare %mixed @make_mixed()
declare %packed @make_packed()
declare %bytes @make_bytes()
declare void @show()

define %mixed @pass_mixed(i8 %last) {
  %made = call %mixed @make_mixed()
  %changed = insertvalue %mixed %made, i8 %last, 6
  ret %mixed %changed
}

define %packed @pass_packed(i32 %step) {
  %made = call %packed @make_packed()
  %old = extractvalue %packed %made, 1
  %new = add i32 %old, %step
  %changed = insertvalue %packed %made, i32 %new, 1
  ret %packed %changed
}

define %bytes @pass_bytes() {
  %made = call %bytes @make_bytes()
  %last = extractvalue %bytes %made, 6
  %changed = insertvalue %bytes %made, i8 %last, 0
  ret %bytes %changed
}

define i32 @main() {
  call void @show()
  ret i32 0
}
