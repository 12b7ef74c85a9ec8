# The compiler's own vector types (gcc and clang, any processor), for the few loops that it does
# not vectorise unaided. Cython takes them for doubles, so +, - and * work on them.

cdef extern from *:
    """
    #if defined(__AVX2__)
    #include <immintrin.h>
    #endif
    #if defined(__AVX512F__)
    #define KD_LANES 8
    #elif defined(__AVX2__)
    #define KD_LANES 4
    #else
    #define KD_LANES 2
    #endif
    typedef double kd_vector __attribute__((vector_size(8 * KD_LANES), aligned(8)));
    typedef double kd_quad __attribute__((vector_size(32), aligned(8)));
    typedef int kd_mask __attribute__((vector_size(8 * KD_LANES)));
    typedef int kd_ints __attribute__((vector_size(4 * KD_LANES), aligned(4)));
    typedef unsigned long long kd_bits __attribute__((vector_size(8 * KD_LANES)));
    #define kd_power_of_two(v) ((kd_vector)((kd_bits)(v) << 52))
    #define KD_ZERO ((kd_vector){0})
    #define kd_load(p) (*(const kd_vector *)(p))
    #define kd_store(p, v) (*(kd_vector *)(p) = (v))
    #define kd_load_quad(p) (*(const kd_quad *)(p))
    #define kd_store_quad(p, v) (*(kd_quad *)(p) = (v))
    #define kd_pick(m, a, b) ((kd_vector)(((m) & (kd_mask)(a)) | (~(m) & (kd_mask)(b))))
    #define kd_less(a, b) ((kd_mask)((a) < (b)))
    #if KD_LANES == 8
    #define kd_lesser _mm512_min_pd
    #define kd_greater _mm512_max_pd
    #define kd_widen(i) _mm512_cvtepi32_pd((__m256i)(i))
    #elif KD_LANES == 4
    #define kd_lesser _mm256_min_pd
    #define kd_greater _mm256_max_pd
    #define kd_widen(i) _mm256_cvtepi32_pd((__m128i)(i))
    #else
    #define kd_lesser(a, b) kd_pick(kd_less(a, b), a, b)
    #define kd_greater(a, b) kd_pick(kd_less(b, a), a, b)
    #define kd_widen(i) __builtin_convertvector(i, kd_vector)
    #endif
    #define kd_within(v, end) kd_pick(kd_less(v, KD_ZERO), end, kd_lesser(v, end))
    #define kd_truncate(v, p) kd_widen(*(kd_ints *)(p) = __builtin_convertvector(v, kd_ints))

    static inline void kd_add_powers(double *p, const int *row, const double *w, const double *x) {
    #if defined(__AVX2__)
        __m256d t = _mm256_loadu_pd(x), m0 = _mm256_loadu_pd(w);
        __m256d m1 = m0 * t, m2 = m1 * t, m3 = m1 * (t * t);
        __m256d a = _mm256_unpacklo_pd(m0, m1), b = _mm256_unpackhi_pd(m0, m1);
        __m256d c = _mm256_unpacklo_pd(m2, m3), d = _mm256_unpackhi_pd(m2, m3);
        *(kd_quad *)(p + 4 * row[0]) += _mm256_permute2f128_pd(a, c, 0x20);
        *(kd_quad *)(p + 4 * row[1]) += _mm256_permute2f128_pd(b, d, 0x20);
        *(kd_quad *)(p + 4 * row[2]) += _mm256_permute2f128_pd(a, c, 0x31);
        *(kd_quad *)(p + 4 * row[3]) += _mm256_permute2f128_pd(b, d, 0x31);
    #else
        for (int j = 0; j < 4; j++) {
            kd_vector first = {w[j], w[j] * x[j]};
            double *sums = p + 4 * row[j];
            *(kd_vector *)sums += first;
            *(kd_vector *)(sums + 2) += first * (x[j] * x[j]);
        }
    #endif
    }

    static inline double kd_septic(const double *c, double t) {
        typedef double pair __attribute__((vector_size(16), aligned(8)));
        const pair *p = (const pair *)c;
        double s = t * t;
        pair v = ((p[3] * s + p[2]) * s + p[1]) * s + p[0];
        return v[1] * t + v[0];
    }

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
    ctypedef double quad "kd_quad"  # four lanes, in any build
    quad load_quad "kd_load_quad" (const double *p) noexcept nogil
    void store_quad "kd_store_quad" (double *p, quad v) noexcept nogil
    # The doubles whose exponents, with their bias, are the low bits of v
    vector power_of_two "kd_power_of_two" (vector v) noexcept nogil
    void prefetch "__builtin_prefetch" (const void *p) noexcept nogil
    int lowest_bit "__builtin_ctzll" (unsigned long long bits) noexcept nogil
    vector lesser "kd_lesser" (vector a, vector b) noexcept nogil
    vector greater "kd_greater" (vector a, vector b) noexcept nogil
    # v where 0 <= v < end, and elsewhere end
    vector within "kd_within" (vector v, vector end) noexcept nogil
    # The whole parts, which are also stored at p
    vector truncate "kd_truncate" (vector v, int *p) noexcept nogil
    # p[4 * row[j] + k] += w[j] * x[j]**k, for j and k from 0 to 3
    void add_powers "kd_add_powers" (
        double *p, const int *row, const double *w, const double *x
    ) noexcept nogil
    # The sum of c[k] * t**k, for k from 0 to 7
    double septic "kd_septic" (const double *c, double t) noexcept nogil
    double total "kd_total" (vector v) noexcept nogil


cdef inline double highest(vector v) noexcept nogil:
    cdef double lanes[LANES]
    cdef int k
    store(lanes, v)
    for k in range(1, LANES):
        lanes[0] = max(lanes[0], lanes[k])
    return lanes[0]


cdef inline double add_up(const double *values, Py_ssize_t n) noexcept nogil:
    cdef vector even = ZERO, odd = ZERO
    cdef double rest = 0
    cdef Py_ssize_t j = 0
    while j + 2 * LANES <= n:
        even = even + load(values + j)
        odd = odd + load(values + j + LANES)
        j += 2 * LANES
    for j in range(n - n % (2 * LANES), n):
        rest += values[j]
    return total(even + odd) + rest
