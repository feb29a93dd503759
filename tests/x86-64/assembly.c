// Needs an assembler: inline assembly with constraints of every kind.
#include <stdio.h>

__asm__(".pushsection .text\nforty_two: movl $42, %eax\n\tret\n.popsection");
int forty_two(void);

int main(void) {
    volatile long seven = 7;
    long sum = seven, high, low, cell = 5, count = seven, total;
    __asm__("leaq 3(%0,%1,2), %0" : "+r"(sum) : "r"(seven));
    __asm__("mulq %3" : "=a"(low), "=d"(high) : "0"(-seven), "rm"(seven) : "cc");
    __asm__("addq %1, %0" : "+m"(cell) : "er"(100));
    __asm__("xorl %k0, %k0\n1:\taddq %1, %0\n\tdecq %1\n\tjnz 1b" : "=&r"(total), "+c"(count));
    printf("%ld %lx %lx %ld %ld %ld\n", sum, high, low, cell, total, count);

    _Bool carries;
    unsigned short half = 0x1234;
    __asm__("addq %2, %1" : "=@ccc"(carries), "+r"(low) : "r"(-1L));
    __asm__("xchgb %b0, %h0" : "+Q"(half));
    double root;
    __asm__("sqrtsd %1, %0" : "=x"(root) : "x"(seven * 7.0));
    printf("%d %lx %x %g\n", carries, low, half, root);

    // Values that live across a clobber of every callee-saved register.
    char to[8] = "", *next = to;
    const char *from = "copied";
    long bytes = seven;
    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(bytes) : : "memory");
    __asm__ volatile("movq $-1, %%rbx; movq $-1, %%r12; movq $-1, %%r15" ::: "rbx", "r12", "r13", "r14", "r15");
    printf("%s %ld %ld %d\n", to, next - to, sum, forty_two());
}
