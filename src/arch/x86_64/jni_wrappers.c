#include "arch/jni_wrappers.h"

/* Under the System V calling convention, a function that declares all argument registers and some stack words
 * can forward the arguments of any other, if they are numbers or pointers. A struct of an integer and a double
 * is returned in rax and xmm0, so it carries either kind of result. */
typedef struct {
    long words[JNI_STACK_ARGUMENTS];
} StackArguments;

typedef struct {
    long integer;
    double floating;
} AnyResult;

#define ANY_PARAMETERS                                                                                         \
    long i0, long i1, long i2, long i3, long i4, long i5, double f0, double f1, double f2, double f3,          \
        double f4, double f5, double f6, double f7, StackArguments more
#define ANY_ARGUMENTS i0, i1, i2, i3, i4, i5, f0, f1, f2, f3, f4, f5, f6, f7, more

typedef AnyResult (*AnyFunction)(ANY_PARAMETERS);

/* Global, because a wrapper gets only the native method's arguments. */
static const JniHooks *hooks_of[JNI_WRAPPER_COUNT];

__attribute__((noinline)) static AnyResult call_traced(ANY_PARAMETERS, const JniHooks *hooks) {
    uint64_t from_before = hooks->before(hooks);
    AnyResult result = ((AnyFunction)hooks->function)(ANY_ARGUMENTS);
    if (from_before) {
        hooks->after(hooks, from_before);
    }
    return result;
}

/* clang-format off */
#define SIXTEEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) \
                      F(p##8) F(p##9) F(p##a) F(p##b) F(p##c) F(p##d) F(p##e) F(p##f)
#define FOUR(F, a, b, c, d) SIXTEEN(F, a) SIXTEEN(F, b) SIXTEEN(F, c) SIXTEEN(F, d)
#define EACH(F) FOUR(F, 0x0, 0x1, 0x2, 0x3) FOUR(F, 0x4, 0x5, 0x6, 0x7) FOUR(F, 0x8, 0x9, 0xa, 0xb) FOUR(F, 0xc, 0xd, 0xe, 0xf)
#define DEFINE(n) static AnyResult jplumb_trace_##n(ANY_PARAMETERS) { return call_traced(ANY_ARGUMENTS, hooks_of[n]); }
#define LIST(n) jplumb_trace_##n,

EACH(DEFINE)
static const AnyFunction entries[JNI_WRAPPER_COUNT] = {EACH(LIST)};
/* clang-format on */

void jni_wrapper_set_hooks(size_t number, const JniHooks *hooks) {
    hooks_of[number] = hooks;
}

void *jni_wrapper_address(size_t number) {
    return (void *)entries[number];
}
