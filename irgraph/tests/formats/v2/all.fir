firth 2
target x86_64
data_layout (pointer_bits 64, max_align 8, quad_vector_align 16)
wchar_size 4
min_enum_size 1
target_flags [["PIC Level", 2], ["cf-protection-branch", 1]]
source_files ["all.c"]
constructors [(function @start, priority 65535, key @shared)]

type $buffer: [16 x i8]

operation "average" (i32, i32), commutative, idempotent, cost 2,
    instructions [(target arm32, encoding "1110 0111 1111 aaaa rrrr 0000 1111 bbbb")] {
  %both: i32 = And %0, %1
  %one: i32 = Xor %0, %1
  %half: i32 = LShr %one, i32 1
  %sum: i32 = Add %both, %half
}

operation "common" (i32, i32), associative,
    instructions [(target arm32, encoding "1110 0000 0000 aaaa rrrr 0000 0000 bbbb", template "and {r}, {a}, {b}")] {
  %2: i32 = And %0, %1
}

operation "three_quarters" (i32) {
  %half: i32 = LShr %0, i32 1
  %result: i32 = Custom("average") %0, %half
}

global @shared: i32, linkage link_once_odr, retained, linker_retained, comdat "shared", initialiser 0
global @half: f16, initialiser 0.5
global @extended: f80, initialiser 0.1
global @quad: f128, initialiser 0x3ffd5555555555555555555555555555
global @patched: i32, externally_initialised, initialiser 1
global @anywhere: i32, thread_local
global @in_library: i32, thread_local, tls_model local_dynamic
global @at_start: i32, thread_local, tls_model initial_exec
global @in_executable: i32, thread_local, tls_model local_exec
function @start: fn(), no_builtin, no_merge, stack_protector buffers, protected_buffer_size 4, frame_pointer reserved, entry_count 3, hot_count 100
function @discouraged: fn(), stack_protector strong, frame_pointer non_leaf, diagnostic warning "prefer another"
function @forbidden: fn(ptr) -> i64, diagnostic error "the buffer is too small"

function @own: fn(i32, i32) -> i32 {
block %entry
  (memory %memory, value 0 %x: i32, value 1 %y: i32) = Start
  %middle: i32 = Custom("average") %x, %y
  %masked: i32 = Custom("common") %middle, %y
  %less: i32 = Custom("three_quarters") %masked
  Return %memory, %less
}

function @all: fn(ptr) -> i64, no_optimise, no_builtins ["memcpy"], no_tail_calls, null_is_valid, strict_align,
    stack_protector all, frame_pointer all, target_attributes [["noredzone", ""], ["target-cpu", "x86-64"]] {
block %entry as "entry" at [0, 1, 1]
  (memory %m0, value 0 %p: ptr as "p" at [0, 1, 15]) = Start
  %slot = Slot(type $buffer, align 1) as "buffer"
  %most: i64 = ObjectSize %p
  %least: i64 = ObjectSize(minimum, null_is_unknown, dynamic) %p as "least" at [0, 2, 3]
  %frozen: i64 = Freeze %most
  %known = IsConstant %least
  %size: i64 = Mux %known, %least, %frozen
  %m1 = CopyMemory(align 1, inline) %m0, %slot, %p, %size
  %m2 = DebugTrap %m1
  (memory %m3) = Asm(template "", constraints "=*m", pointees [$buffer], intel_syntax, align_stack) %m2, %slot
  (memory %m4) = Call(signature fn(), no_tail, no_merge, no_inline) %m3, @start
  (memory %m5) = Call(signature fn(), always_inline) %m4, @discouraged
  (memory %m6, value 0 %result: i64) = Call(signature fn(ptr) -> i64, tail, must_tail) %m5, @forbidden, %p
  Return %m6, %result
}
