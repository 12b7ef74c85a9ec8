"""Which vector instructions this processor has. Built without any of them."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define KD_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #define KD_AVX512 (KD_AVX2 && __builtin_cpu_supports("avx512f") \
        && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") \
        && __builtin_cpu_supports("avx512bw"))
    #else
    #define KD_AVX2 0
    #define KD_AVX512 0
    #endif
    """
    bint KD_AVX2, KD_AVX512


def supported_builds():
    """The builds that can run here, slowest first."""
    return ["baseline"] + ["avx2"] * KD_AVX2 + ["avx512"] * KD_AVX512
