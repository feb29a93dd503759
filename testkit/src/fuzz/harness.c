/* Runs compiled programs and prints what can be observed of them. The callers of the units follow this text.
 *
 * Each unit begins with the line "unit", and each of its runs with "run". Then come "observe_int BITS" and
 * "observe_float BITS" for those calls; one of "returns BITS", "aborts WHY" and "stops WHY"; and "global BYTES" for
 * each global. Numbers are hexadecimal. */

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

typedef uint32_t i32;
typedef unsigned long long i64;
typedef float f32;
typedef double f64;

#define CONVERSIONS(type)                      \
    static inline type to_##type(i64 bits) {   \
        type value;                            \
        memcpy(&value, &bits, sizeof value);   \
        return value;                          \
    }                                          \
    static inline i64 from_##type(type value) { \
        i64 bits = 0;                          \
        memcpy(&bits, &value, sizeof value);   \
        return bits;                           \
    }
CONVERSIONS(i32)
CONVERSIONS(i64)
CONVERSIONS(f32)
CONVERSIONS(f64)

/* A list of these ends with a null address. */
struct global {
    unsigned char *address;
    size_t size;
    int is_writable;
    unsigned char *first_content;
};

/* A run is taken to be in an endless loop after so much processor time, or so many observations. */
enum { PATIENCE_SECONDS = 2, MAX_OBSERVATIONS = 200000 };

static sigjmp_buf escape;
static int observations;

static void observe(const char *function, i64 bits) {
    if (++observations > MAX_OBSERVATIONS) raise(SIGVTALRM);
    printf("%s %llx\n", function, bits);
}

void observe_int(i64 value) { observe("observe_int", value); }

void observe_float(f64 value) { observe("observe_float", from_f64(value)); }

static void leave(int signal) { siglongjmp(escape, signal); }

static void set_timer(int seconds) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

static void run_once(i64 (*call)(const i64 *), const i64 *arguments) {
    observations = 0;
    int signal = sigsetjmp(escape, 1);
    if (signal == 0) {
        set_timer(PATIENCE_SECONDS);
        printf("returns %llx\n", call(arguments));
    } else {
        int is_trap = signal == SIGILL || signal == SIGTRAP || signal == SIGABRT;
        printf("%s %s\n", is_trap ? "aborts" : "stops", strsignal(signal));
    }
    set_timer(0);
}

static void print_global(const struct global *global) {
    fputs("global ", stdout);
    for (size_t at = 0; at < global->size; at++) {
        putchar_unlocked("0123456789abcdef"[global->address[at] >> 4]);
        putchar_unlocked("0123456789abcdef"[global->address[at] & 15]);
    }
    putchar('\n');
}

static void run_unit(i64 (*call)(const i64 *), struct global *globals, const i64 *arguments, int arity, int runs) {
    puts("unit");
    for (struct global *global = globals; global->address; global++)
        global->first_content = memcpy(malloc(global->size + 1), global->address, global->size);
    for (int run = 0; run < runs; run++) {
        puts("run");
        run_once(call, arguments + run * arity);
        for (struct global *global = globals; global->address; global++) {
            print_global(global);
            if (global->is_writable) memcpy(global->address, global->first_content, global->size);
        }
    }
    fflush(stdout);
}

static void run_all(void);

int main(void) {
    /* The handler must also run when the program has ruined its stack. */
    static char handler_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    const int signals[] = {SIGILL, SIGTRAP, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGVTALRM};
    for (size_t at = 0; at < sizeof signals / sizeof *signals; at++)
        sigaction(signals[at], &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
    run_all();
    return 0;
}
