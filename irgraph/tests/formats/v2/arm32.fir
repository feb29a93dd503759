firth 2
target arm32

; Unlike version 1, this aligns the vector to 32 bytes.
global @vector: struct [i8, <8 x i32>], initialiser zero
