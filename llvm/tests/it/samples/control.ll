@targets = constant [2 x ptr] [ptr blockaddress(@jumps, %right), ptr blockaddress(@jumps, %"left side")]
@info = external constant ptr

; The blocks are in no useful order, and one that is unreachable uses its own result. }
define i32 @shuffled(i32 %n) {
  br label %head
exit:
  ret i32 %next
dead:
  %self = add i32 %self, %next
  br label %head
head:
  %i = phi i32 [ 0, %0 ], [ %next, %head ], [ %self, %dead ]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %head, label %exit, !prof !0
}

define i32 @hinted(i32 %n) {
  %hint = call i32 @llvm.expect.i32(i32 %n, i32 0)
  %rare = icmp ne i32 %hint, 0
  br i1 %rare, label %choose, label %done
choose:
  switch i32 %n, label %other [
    i32 1, label %done
    i32 2, label %done
  ], !prof !1
other:
  br label %done
done:
  %r = phi i32 [ 7, %0 ], [ 8, %choose ], [ 8, %choose ], [ 9, %other ]
  ret i32 %r
}

; %only reaches its use through the one indirect jump, which %second reaches without it.
define i32 @jumps(i1 %c, ptr %to) {
  br i1 %c, label %first, label %second
first:
  %only = load i32, ptr %to
  indirectbr ptr %to, [label %"left side", label %right]
second:
  indirectbr ptr blockaddress(@jumps, %right), [label %right, label %right]
"left side":
  ret i32 %only
right:
  %which = phi i32 [ 1, %first ], [ 2, %second ], [ 2, %second ]
  ret i32 %which
}

define i32 @catches() personality i8* bitcast (i32 (...)* @personality to i8*) {
  %x = alloca i32
  store i32 1, ptr %x
  %a = invoke i32 @hinted(i32 1) to label %again unwind label %pad
again:
  store i32 2, ptr %x
  %b = invoke i32 @hinted(i32 %a)
          to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr @info
          filter [0 x ptr] zeroinitializer
  %seen = load i32, ptr %x
  %selector = extractvalue { ptr, i32 } %caught, 1
  %wanted = call i32 @llvm.eh.typeid.for.p0(ptr @info)
  %matches = icmp eq i32 %selector, %wanted
  br i1 %matches, label %done, label %onwards
onwards:
  resume { ptr, i32 } %caught
done:
  %r = phi i32 [ %b, %again ], [ %seen, %pad ]
  ret i32 %r
}

declare i32 @personality(...)

!0 = !{!"branch_weights", i32 3, i32 1}
!1 = !{!"branch_weights", !"expected", i32 10, i32 20, i32 30}
