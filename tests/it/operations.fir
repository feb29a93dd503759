firth 2

; An instruction with text, and a meaning of several nodes.
operation "subtract_product" (i32, i32, i32),
    instructions [(target arm32, encoding "1110 0000 0110 rrrr aaaa cccc 1001 bbbb", template "mls {r}, {b}, {c}, {a}")] {
  %product: i32 = Mul %1, %2
  %result: i32 = Sub %0, %product
}

; An instruction that has only its bits, which are those of `bic`.
operation "and_not" (i32, i32), instructions [(target arm32, encoding "1110 0001 1100 aaaa rrrr 0000 0000 bbbb")] {
  %kept: i32 = Not %1
  %result: i32 = And %0, %kept
}

; The number of a single's register is split, and that of a double's is not.
operation "single_less" (f32, f32),
    instructions [(target arm32, encoding "1110 1110 0R11 aaaa rrrr 1010 A1B0 bbbb", template "vsub.f32 {r}, {a}, {b}")] {
  %result: f32 = FSub %0, %1
}

operation "widen" (f32),
    instructions [(target arm32, encoding "1110 1110 1011 0111 rrrr 1010 11A0 aaaa", template "vcvt.f64.f32 {r}, {a}")] {
  %result: f64 = FConv %0
}

; No instruction, and wider than a word.
operation "smaller" (i64, i64), commutative {
  %is_less = Cmp(slt) %0, %1
  %result: i64 = Mux %is_less, %0, %1
}

global @format: [12 x i8], linkage internal, read_only, initialiser bytes "%d %lld %g\n\x00"
function @printf: fn(ptr, ...) -> i32

function @main: fn(i32, ptr) -> i32 {
block %entry
  (memory %memory, value 0 %one: i32) = Start
  %seven: i32 = Add %one, i32 6
  %rest: i32 = Custom("subtract_product") i32 100, %seven, i32 3
  %cleared: i32 = Custom("and_not") %rest, %seven
  %wide: i64 = SExt %cleared
  %least: i64 = Custom("smaller") %wide, i64 5000000000
  %real: f32 = IntToFloat(signed) %seven
  %difference: f32 = Custom("single_less") f32 0.5, %real
  %double: f64 = Custom("widen") %difference
  (memory %printed) = Call(signature fn(ptr, ..., i32, i64, f64) -> i32) %memory, @printf, @format, %rest, %least, %double
  Return %printed, i32 0
}
