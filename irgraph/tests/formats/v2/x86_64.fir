firth 2
target x86_64

operation "trailing_zeros" (i64), cost 1, instructions [(target x86_64, encoding "11110011 01001r0a 00001111 10111100 11rrraaa", template "tzcnt {a}, {r}")] {
  %1: i64 = Ctz %0
}

function @f: fn(i64) -> i64 {
block %0  ; to %6
  %1 (memory %2, value 0 %3: i64) = Start
  %8: i64 = Custom("trailing_zeros") %3
  %5 = Return %2, %8
block %6 <- %5  ; from %0
  %7 = End
}
