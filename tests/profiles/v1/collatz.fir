firth 2

function @next: fn(i32) -> i32 {
block %entry
  (memory %m, value 0 %x: i32) = Start
  %parity: i32 = And %x, i32 1
  (target 0 %is_odd, target 1 %is_even) = Switch(cases [[i32 0, 1]]) %parity
block %odd <- %is_odd
  %thrice: i32 = Mul %x, i32 3
  %up: i32 = Add %thrice, i32 1
  Return %m, %up
block %even <- %is_even
  %down: i32 = LShr %x, i32 1
  Return %m, %down
}
function @never: fn() {
block %entry
  (memory %m) = Start
  Return %m
}
function @main: fn() -> i32 {
block %entry
  (memory %m0) = Start
  %enter = Jmp
block %loop <- %enter, %again
  %m1: memory = Phi %m0, %m2
  %before: i32 = Phi i32 27, %after
  (memory %m2, value 0 %after: i32) = Call(signature fn(i32) -> i32) %m1, @next, %before
  %is_one: i1 = Cmp(eq) %after, i32 1
  (true %leave, false %again) = Cond %is_one
block %done <- %leave
  Return %m2, i32 0
}
