; The input of saturating_add.rs. Both sums in `mix` saturate, and the first is the same in every iteration.
target triple = "armv7-unknown-linux-gnueabihf"

@samples = constant [4 x i32] [i32 5, i32 -2147483648, i32 -9, i32 2147483647]
@format = constant [10 x i8] c"%d %d %d\0A\00"

define i32 @mix(i32 %count, i32 %bias, i32 %gain) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %total = phi i32 [0, %entry], [%more, %loop]
  %address = getelementptr i32, ptr @samples, i32 %i
  %sample = load i32, ptr %address
  %level = call i32 @llvm.sadd.sat.i32(i32 %bias, i32 %gain)
  %scaled = mul i32 %sample, %level
  %more = call i32 @llvm.sadd.sat.i32(i32 %total, i32 %scaled)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

define i32 @main() {
  %plain = call i32 @mix(i32 1, i32 3, i32 4)
  %least = call i32 @mix(i32 3, i32 0, i32 3)
  %greatest = call i32 @mix(i32 1, i32 2000000000, i32 2000000000)
  call i32 (ptr, ...) @printf(ptr @format, i32 %plain, i32 %least, i32 %greatest)
  ret i32 0
}

declare i32 @llvm.sadd.sat.i32(i32, i32)
declare i32 @printf(ptr, ...)
