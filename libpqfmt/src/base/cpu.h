/* Run-time choice of instruction set. */
#ifndef PQ_BASE_CPU_H
#define PQ_BASE_CPU_H

typedef enum { PQ_CPU_PORTABLE, PQ_CPU_AVX2, PQ_CPU_AVX512 } pq_cpu;

/* The best level that this machine has, capped by PQFMT_CPU=portable|avx2 in the environment.
 * The tests run once at each level, against the same naive references. */
pq_cpu pq_cpu_level(void);

#define PQ_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#define PQ_X86 1
#define PQ_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#define PQ_TARGET_AVX512                                                                           \
    __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,avx512vl,"         \
                          "avx512vbmi,avx512vbmi2")))
#else
#define PQ_X86 0
#define PQ_TARGET_AVX2
#define PQ_TARGET_AVX512
#endif

/* Defines `static result name params` from `PQ_INLINE result name_body params`, compiled once for
 * each level so that the compiler vectorises the one body for each:
 *
 *     PQ_INLINE int64_t sum_body(const int64_t *values, size_t count) { ... }
 *     PQ_KERNEL(int64_t, sum, (const int64_t *values, size_t count), (values, count))
 */
#define PQ_KERNEL(result, name, params, args) PQ_KERNEL_(result, return, name, params, args)
#define PQ_VOID_KERNEL(name, params, args) PQ_KERNEL_(void, , name, params, args)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define PQ_KERNEL_(result, yield, name, params, args)                                              \
    PQ_TARGET_AVX512 static result name##_avx512 params                                            \
    {                                                                                              \
        yield name##_body args;                                                                    \
    }                                                                                              \
    PQ_TARGET_AVX2 static result name##_avx2 params                                                \
    {                                                                                              \
        yield name##_body args;                                                                    \
    }                                                                                              \
    static result name params                                                                      \
    {                                                                                              \
        pq_cpu level_ = pq_cpu_level();                                                            \
        yield level_ == PQ_CPU_AVX512 ? name##_avx512 args                                         \
        : level_ == PQ_CPU_AVX2       ? name##_avx2 args                                           \
                                      : name##_body args;                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
