#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static pq_cpu detect(void)
{
#if PQ_X86
    const char *cap = getenv("PQFMT_CPU");
    if (cap && strcmp(cap, "portable") == 0) return PQ_CPU_PORTABLE;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return PQ_CPU_PORTABLE;
    if (cap && strcmp(cap, "avx2") == 0) return PQ_CPU_AVX2;
    /* Every processor with VBMI2 has the other extensions of PQ_TARGET_AVX512. */
    return __builtin_cpu_supports("avx512vbmi2") ? PQ_CPU_AVX512 : PQ_CPU_AVX2;
#else
    return PQ_CPU_PORTABLE;
#endif
}

pq_cpu pq_cpu_level(void)
{
    /* A fact about the process: threads that race here store the same value. */
    static atomic_int known = -1;
    int level = atomic_load_explicit(&known, memory_order_relaxed);
    if (level < 0) atomic_store_explicit(&known, level = (int)detect(), memory_order_relaxed);
    return (pq_cpu)level;
}
