; A filter lets the types that it lists pass, and lands any other with a negative selector.
@_ZTIi = external constant ptr
@_ZTIc = external constant ptr
@format = private constant [7 x i8] c"%c %d\0A\00"

define void @throw(ptr %type) noinline {
  %object = call ptr @__cxa_allocate_exception(i32 4)
  call void @__cxa_throw(ptr %object, ptr %type, ptr null)
  unreachable
}

define void @filtered(ptr %type) noinline personality ptr @__gxx_personality_v0 {
  invoke void @throw(ptr %type) to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } filter [1 x ptr] [ptr @_ZTIi]
  %selector = extractvalue { ptr, i32 } %caught, 1
  %negative = lshr i32 %selector, 31
  call i32 (ptr, ...) @printf(ptr @format, i32 102, i32 %negative)
  br label %done
done:
  ret void
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  call void @filtered(ptr @_ZTIc)
  invoke void @filtered(ptr @_ZTIi) to label %missed unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr @_ZTIc catch ptr @_ZTIi
  %selector = extractvalue { ptr, i32 } %caught, 1
  %wanted = call i32 @llvm.eh.typeid.for(ptr @_ZTIi)
  %same = icmp eq i32 %selector, %wanted
  %matched = zext i1 %same to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 99, i32 %matched)
  ret i32 0
missed:
  ret i32 1
}

declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i32)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @llvm.eh.typeid.for(ptr)
