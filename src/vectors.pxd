# The compiler's own vector types (gcc and clang, any processor), for the few loops that it does
# not vectorise unaided. Cython takes them for doubles, so +, - and * work on them.

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define KD_LANES 8
    #elif defined(__AVX2__)
    #define KD_LANES 4
    #else
    #define KD_LANES 2
    #endif
    typedef double kd_vector __attribute__((vector_size(8 * KD_LANES), aligned(8)));
    typedef double kd_quad __attribute__((vector_size(32), aligned(8)));
    #define KD_ZERO ((kd_vector){0})
    #define kd_load(p) (*(const kd_vector *)(p))
    #define kd_store(p, v) (*(kd_vector *)(p) = (v))
    #define kd_add_quad(p, q) (*(kd_quad *)(p) += *(const kd_quad *)(q))

    static inline double kd_total(kd_vector v) {
    #if KD_LANES == 8
        kd_quad q = (kd_quad){v[0], v[1], v[2], v[3]} + (kd_quad){v[4], v[5], v[6], v[7]};
        return (q[0] + q[2]) + (q[1] + q[3]);
    #elif KD_LANES == 4
        return (v[0] + v[2]) + (v[1] + v[3]);
    #else
        return v[0] + v[1];
    #endif
    }
    """
    ctypedef double vector "kd_vector"
    enum: LANES "KD_LANES"
    const vector ZERO "KD_ZERO"
    vector load "kd_load" (const double *p) noexcept nogil
    void store "kd_store" (double *p, vector v) noexcept nogil
    void add_quad "kd_add_quad" (double *p, const double *q) noexcept nogil
    double total "kd_total" (vector v) noexcept nogil


cdef inline double add_up(const double *values, Py_ssize_t n) noexcept nogil:
    cdef vector even = ZERO, odd = ZERO
    cdef double rest = 0
    cdef Py_ssize_t j = 0
    while j + 2 * LANES <= n:
        even = even + load(values + j)
        odd = odd + load(values + j + LANES)
        j += 2 * LANES
    while j < n:
        rest += values[j]
        j += 1
    return total(even + odd) + rest
