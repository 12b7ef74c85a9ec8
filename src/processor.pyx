"""Which vector instructions this processor has. Built without any of them."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #include <cpuid.h>

    /* __builtin_cpu_supports needs a runtime library that clang does not link on Windows. */
    static int kd_widest(void) {
        const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW;
        unsigned a, b, c, d, saved;
        if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !(c & bit_FMA)) return 0;
        /* The registers that the system saves: bits 1 and 2 for AVX, and 5 to 7 for AVX-512. */
        __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
        if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
        if (!(b & bit_AVX2) || (saved & 0x06) != 0x06) return 0;
        return (b & avx512) == avx512 && (saved & 0xE0) == 0xE0 ? 2 : 1;
    }
    #else
    static int kd_widest(void) { return 0; }
    #endif
    """
    int widest_build "kd_widest" ()


def supported_builds():
    """The builds that can run here, slowest first."""
    return ["baseline", "avx2", "avx512"][: widest_build() + 1]
