; Whatever bits a frozen value has, every user sees the same ones.
@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @next(i32 %number) noinline {
  %next = add i32 %number, 1
  ret i32 %next
}

define i32 @main() {
  %any = freeze i32 undef
  %first = call i32 @next(i32 %any)
  %second = call i32 @next(i32 %any)
  %difference = sub i32 %second, %first
  call i32 (ptr, ...) @printf(ptr @format, i32 %difference)
  ret i32 0
}
