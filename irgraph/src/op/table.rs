//! The one declaration of every operation. `Op`, `Opcode`, the views, the shapes and the file forms derive
//! from it.
//!
//! An entry reads `Name(attribute) { inputs; repeated input } -> Mode [tuple results], FLAGS;`.

/// Calls the macro `$with` on the table of operations.
macro_rules! for_each_op {
    ($with:ident) => {
        $with! {
            // Structure

            /// A basic block, entered through any of its control edges.
            Block {; predecessors: Control } -> Block, PINNED;
            /// The function's entry: the first memory, and a value for each parameter.
            Start {} -> Tuple [Memory, Values], PINNED | EFFECT;
            /// The root of the graph. Its inputs keep endless loops and their memory reachable.
            End {; keep_alive: Any } -> Tuple [], PINNED | EFFECT;
            /// The input at the position of the edge through which its block was entered.
            Phi {; values: Own } -> Any, PINNED;
            /// One result of a tuple. It is always in the tuple's block.
            Proj(output: Output) { tuple: Tuple } -> Any, PINNED;

            // Control flow

            /// Goes to the block that has it as an input.
            Jmp {} -> Control, TERMINATOR;
            /// Takes its `True` or its `False` edge. The attribute is the chance of `True`.
            Cond(probability: Option<Probability>) { condition: Bool } -> Tuple [Branches], TERMINATOR;
            /// Takes the `Target` that the table gives for the selector.
            Switch(table: Arc<SwitchTable>) { selector: Int } -> Tuple [Targets], TERMINATOR;
            /// Takes the `Target` whose label is the address. A graph has at most one.
            IJmp { address: Ptr } -> Tuple [Targets], TERMINATOR;
            /// Leaves the function with its result, if it has one.
            Return { memory: Memory; results: Data } -> Control, TERMINATOR;
            /// Is never reached, or else behaviour is undefined.
            Unreachable { memory: Memory } -> Control, TERMINATOR;
            /// Leaves the function to go on unwinding for an exception that a call's clauses caught.
            Resume { memory: Memory, thrown: Ptr } -> Control, TERMINATOR;
            /// Leaves the function by throwing an address, which a `Call`'s exception edge without clauses catches.
            Raise { memory: Memory, thrown: Ptr } -> Control, TERMINATOR;
            /// Calls a function. Without an exception edge, what it throws goes to the caller.
            Call(site: CallSite) { memory: Memory, callee: Ptr; arguments: Data }
                -> Tuple [Memory, Values, Throws], PINNED | EFFECT;

            // Constants

            /// An integer, float or address.
            Const(value: Scalar) {} -> Scalar, FLOATING;
            /// An address, size, alignment, offset or tag that is fixed by layout or linking.
            SymConst(symbol: Symbol) {} -> Scalar, FLOATING;
            /// Unspecified bits, the same for all its users.
            Unknown {} -> Data, FLOATING | DISTINCT;
            /// The operand, with each unspecified bit fixed to some value, so that a program may branch on it.
            Freeze { operand: Own } -> Data, FLOATING;
            /// True only if the operand is known while compiling. False is always allowed.
            IsConstant { operand: Data } -> Bool, FLOATING;
            /// A bound on the bytes from an address to the end of its object. The loosest bound is always allowed.
            ObjectSize(query: SizeQuery) { address: Ptr } -> Int, FLOATING;

            // Integers

            /// The sum, wrapped.
            Add { left: Own, right: Own } -> Int, FLOATING | COMMUTATIVE;
            /// The difference, wrapped.
            Sub { left: Own, right: Own } -> Int, FLOATING;
            /// The lower half of the product.
            Mul { left: Own, right: Own } -> Int, FLOATING | COMMUTATIVE;
            /// The upper half of the product.
            MulHigh(sign: Sign) { left: Own, right: Own } -> Int, FLOATING | COMMUTATIVE;
            /// The quotient, rounded towards zero. It throws for a zero divisor and for `MIN / -1`.
            Div(sign: Sign) { memory: Memory, left: Int, right: Previous }
                -> Tuple [Memory, Values, Throws], PINNED;
            /// The remainder, with the sign of the dividend. It throws when `Div` does.
            Mod(sign: Sign) { memory: Memory, left: Int, right: Previous }
                -> Tuple [Memory, Values, Throws], PINNED;
            /// Zero less the operand.
            Neg { operand: Own } -> Int, FLOATING;
            /// The bitwise complement.
            Not { operand: Own } -> Int, FLOATING;
            /// The bitwise and.
            And { left: Own, right: Own } -> Int, FLOATING | COMMUTATIVE;
            /// The bitwise or.
            Or { left: Own, right: Own } -> Int, FLOATING | COMMUTATIVE;
            /// The bitwise exclusive or.
            Xor { left: Own, right: Own } -> Int, FLOATING | COMMUTATIVE;
            /// Shifts left. An amount of the width or more gives unspecified bits.
            Shl { value: Own, amount: Own } -> Int, FLOATING;
            /// Shifts right, filling with zeros. An amount of the width or more gives unspecified bits.
            LShr { value: Own, amount: Own } -> Int, FLOATING;
            /// Shifts right, filling with the sign. An amount of the width or more gives unspecified bits.
            AShr { value: Own, amount: Own } -> Int, FLOATING;
            /// Rotates right by the amount modulo the width.
            Rotr { value: Own, amount: Own } -> Int, FLOATING;
            /// The number of leading zeros; the width, for zero.
            Clz { operand: Own } -> Int, FLOATING;
            /// The number of trailing zeros; the width, for zero.
            Ctz { operand: Own } -> Int, FLOATING;
            /// The number of set bits.
            Popcount { operand: Own } -> Int, FLOATING;
            /// The bytes in reverse order. The width is a multiple of 8.
            ByteSwap { operand: Own } -> Int, FLOATING;
            /// The bits in reverse order.
            BitReverse { operand: Own } -> Int, FLOATING;
            /// The integer made of two halves.
            Concat { low: Int, high: Previous } -> Int, FLOATING;
            /// The upper half of an integer. `Trunc` gives the lower.
            High { operand: Int } -> Int, FLOATING;

            // Floats

            /// The sum, rounded to nearest.
            FAdd { left: Own, right: Own } -> Float, FLOATING | COMMUTATIVE;
            /// The difference, rounded to nearest.
            FSub { left: Own, right: Own } -> Float, FLOATING;
            /// The product, rounded to nearest.
            FMul { left: Own, right: Own } -> Float, FLOATING | COMMUTATIVE;
            /// The quotient, rounded to nearest.
            FDiv { left: Own, right: Own } -> Float, FLOATING;
            /// The operand with its sign bit flipped.
            FNeg { operand: Own } -> Float, FLOATING;
            /// The operand with its sign bit cleared.
            FAbs { operand: Own } -> Float, FLOATING;
            /// A function of C's maths library.
            Math(function: MathFunction) {; operands: Own } -> Float, FLOATING;

            // Users' own

            /// An operation that a user has defined. Its definition gives its modes and its meaning.
            Custom(operation: CustomOp) {; operands: Scalar } -> Scalar, FLOATING;

            // Comparing and choosing

            /// Whether the operands stand in the relation.
            Cmp(relation: Relation) { left: Scalar, right: Previous } -> Bool, FLOATING;
            /// One of two values.
            Mux { condition: Bool, if_true: Own, if_false: Own } -> Data, FLOATING;

            // Conversions

            /// The low bits, as a narrower integer.
            Trunc { operand: Int } -> Int, FLOATING;
            /// A wider integer, filled with zeros.
            ZExt { operand: Int } -> Int, FLOATING;
            /// A wider integer, filled with the sign.
            SExt { operand: Int } -> Int, FLOATING;
            /// The nearest float of another width.
            FConv { operand: Float } -> Float, FLOATING;
            /// The nearest float to an integer.
            IntToFloat(sign: Sign) { operand: Int } -> Float, FLOATING;
            /// A float rounded towards zero. One that is out of range gives unspecified bits.
            FloatToInt(sign: Sign) { operand: Float } -> Int, FLOATING;
            /// The same bits as another integer, float or vector of equal width.
            Bitcast { operand: Scalar } -> Scalar, FLOATING;
            /// An address as an integer.
            PtrToInt { operand: Ptr } -> Index, FLOATING;
            /// An integer as an address.
            IntToPtr { operand: Index } -> Ptr, FLOATING;

            // Vectors and aggregates

            /// The vector or aggregate with these elements.
            Compose {; elements: Data } -> Compound, FLOATING;
            /// One element of a vector or aggregate.
            Extract(index: u32) { compound: Compound } -> Data, FLOATING;
            /// A vector or aggregate with one element replaced.
            Insert(index: u32) { compound: Own, element: Data } -> Compound, FLOATING;

            // Addresses

            /// The address so many bytes from the base. It may be used to access only the base's object.
            Offset { base: Ptr, offset: Index } -> Ptr, FLOATING;
            /// The address of a field of the object at the base.
            Sel(field: Entity) { base: Ptr } -> Ptr, FLOATING;
            /// The address of an element of the array at the base.
            SelElement(element: Type) { base: Ptr, index: Index } -> Ptr, FLOATING;
            /// The address of a variable in the function's frame. It is in the start block.
            Slot(storage: Storage) {} -> Ptr, PINNED | DISTINCT;
            /// The address of the function's frame.
            FrameAddress {} -> Ptr, FLOATING;
            /// The address that the function will return to.
            ReturnAddress {} -> Ptr, FLOATING;

            // Memory

            /// The memory input of an operation that is ordered against no other.
            NoMem {} -> Memory, FLOATING;
            /// Joins memories that were changed independently.
            Sync {; memories: Memory } -> Memory, PINNED;
            /// Reads a value. It throws for a null address.
            Load(access: Access) { memory: Memory, address: Ptr } -> Tuple [Memory, Values, Throws], PINNED;
            /// Writes a value. It throws for a null address.
            Store(access: Access) { memory: Memory, address: Ptr, value: Data }
                -> Tuple [Memory, Throws], PINNED | EFFECT;
            /// Copies so many bytes.
            CopyMemory(access: BulkAccess) { memory: Memory, destination: Ptr, source: Ptr, size: Index }
                -> Memory, PINNED | EFFECT;
            /// Sets so many bytes to an `i8`.
            FillMemory(access: BulkAccess) { memory: Memory, destination: Ptr, byte: Int, size: Index }
                -> Memory, PINNED | EFFECT;
            /// Makes room for so many values, or for one object with its tag. It throws when the heap is exhausted.
            Alloc(storage: Storage) { memory: Memory, count: Index }
                -> Tuple [Memory, Values, Throws], PINNED | EFFECT;
            /// Gives back what an `Alloc` took from the heap.
            Free { memory: Memory, address: Ptr } -> Memory, PINNED | EFFECT;
            /// Begins the use of a `Slot`, whose bytes become unspecified.
            LifetimeStart { memory: Memory, slot: Ptr } -> Memory, PINNED | EFFECT;
            /// Ends the use of a `Slot`.
            LifetimeEnd { memory: Memory, slot: Ptr } -> Memory, PINNED | EFFECT;
            /// A mark for `StackRestore`.
            StackSave { memory: Memory } -> Tuple [Memory, Values], PINNED | EFFECT;
            /// Gives back what `Alloc`s have taken from the stack since the mark.
            StackRestore { memory: Memory, mark: Ptr } -> Memory, PINNED | EFFECT;
            /// Hints that an address will soon be accessed.
            Prefetch { memory: Memory, address: Ptr } -> Memory, PINNED | EFFECT;

            // Classes

            /// The address of the function that the object's class has for a method. It throws for null.
            SelMethod(method: Entity) { memory: Memory, object: Ptr } -> Tuple [Memory, Values, Throws], PINNED;
            /// Whether the object is of a subtype of the class. Null is not.
            InstOf(class: Type) { memory: Memory, object: Ptr } -> Tuple [Memory, Values], PINNED;
            /// The object. It throws unless that is null or of a subtype of the class.
            Cast(class: Type) { memory: Memory, object: Ptr } -> Tuple [Memory, Values, Throws], PINNED;

            // Atomics

            /// Changes a value indivisibly, and yields the old one.
            AtomicUpdate(atomic: AtomicAccess) { memory: Memory, address: Ptr, operand: Scalar }
                -> Tuple [Memory, Values], PINNED | EFFECT;
            /// Indivisibly stores the replacement if the expected value is there, and yields the old value.
            CompareExchange(access: Access)
                { memory: Memory, address: Ptr, expected: Scalar, replacement: Previous }
                -> Tuple [Memory, Values], PINNED | EFFECT;
            /// Orders the accesses around it for other threads.
            Fence(order: MemoryOrder) { memory: Memory } -> Memory, PINNED | EFFECT;

            // The rest

            /// Points the `va_list` at this address to the function's first variadic argument.
            VaStart { memory: Memory, list: Ptr } -> Memory, PINNED | EFFECT;
            /// Takes the next argument, of this type, from a `va_list`.
            VaArg(ty: Type) { memory: Memory, list: Ptr } -> Tuple [Memory, Values], PINNED | EFFECT;
            /// Copies a `va_list`.
            VaCopy { memory: Memory, destination: Ptr, source: Ptr } -> Memory, PINNED | EFFECT;
            /// Stops the program abnormally.
            Trap { memory: Memory } -> Memory, PINNED | EFFECT;
            /// Stops in the debugger, from which the program may go on.
            DebugTrap { memory: Memory } -> Memory, PINNED | EFFECT;
            /// Inline assembly.
            Asm(assembly: Arc<InlineAssembly>) { memory: Memory; operands: Data }
                -> Tuple [Memory, Values], PINNED | EFFECT;
        }
    };
}

pub(crate) use for_each_op;
