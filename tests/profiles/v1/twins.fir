firth 2

function @step: fn(), linkage internal {
block %entry
  (memory %m) = Start
  Return %m
}
function @step.1: fn(), linkage internal {
block %entry
  (memory %m) = Start
  Return %m
}
function @once: fn() {
block %entry
  (memory %m0) = Start
  (memory %m1) = Call(signature fn()) %m0, @step.1
  Return %m1
}
function @main: fn() -> i32 {
block %entry
  (memory %m0) = Start
  (memory %m1) = Call(signature fn()) %m0, @step
  (memory %m2) = Call(signature fn()) %m1, @step
  (memory %m3) = Call(signature fn()) %m2, @once
  Return %m3, i32 0
}
