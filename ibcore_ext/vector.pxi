# Arithmetic that the compiler can vectorise, included by every kernel.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

ctypedef fused real:
    float
    double

include "dispatch.pxi"

cdef extern from "<math.h>":
    const double INFINITY


cdef inline real larger(real a, real b) noexcept nogil:
    return a if a > b else b


cdef inline real smaller(real a, real b) noexcept nogil:
    return a if a < b else b


cdef inline real exp_of(real x) noexcept nogil:
    """exp(x) for -80 < x <= 0: a power of two times a Taylor series."""
    cdef int power = <int>(x * <real>1.4426950408889634 - <real>0.5)
    cdef real r = x - power * <real>0.6931471805599453
    cdef real series, scale
    cdef uint32_t narrow_bits
    cdef uint64_t bits
    if real is float:
        series = <real>(1.0 / 720)
        narrow_bits = <uint32_t>(power + 127) << 23
        memcpy(&scale, &narrow_bits, 4)
    else:
        series = 1.0 / 479001600 * r + 1.0 / 39916800
        series = (series * r + 1.0 / 3628800) * r + 1.0 / 362880
        series = ((series * r + 1.0 / 40320) * r + 1.0 / 5040) * r + 1.0 / 720
        bits = <uint64_t>(power + 1023) << 52
        memcpy(&scale, &bits, 8)
    series = ((series * r + <real>(1.0 / 120)) * r + <real>(1.0 / 24)) * r + <real>(1.0 / 6)
    return (((series * r + <real>0.5) * r + <real>1) * r + <real>1) * scale


cdef inline real _log_near(real x, real x_minus_one) noexcept nogil:
    """log(x) for a positive, normal x: a power of two, and then 2 atanh((m - 1) / (m + 1))."""
    cdef real mantissa, s, square, series
    cdef int power
    cdef uint32_t narrow_bits
    cdef uint64_t bits
    # The offsets put the mantissa m between sqrt(1/2) and sqrt(2).
    if real is float:
        memcpy(&narrow_bits, &x, 4)
        narrow_bits += 0x3F800000U - 0x3F3504F3U
        power = <int>(narrow_bits >> 23) - 127
        narrow_bits = (narrow_bits & 0x007FFFFFU) + 0x3F3504F3U
        memcpy(&mantissa, &narrow_bits, 4)
    else:
        memcpy(&bits, &x, 8)
        bits += 0x3FF0000000000000ULL - 0x3FE6A09E667F3BCDULL
        power = <int>(bits >> 52) - 1023
        bits = (bits & 0x000FFFFFFFFFFFFFULL) + 0x3FE6A09E667F3BCDULL
        memcpy(&mantissa, &bits, 8)
    s = (x_minus_one if mantissa == x else mantissa - <real>1) / (mantissa + <real>1)
    square = s * s
    if real is float:
        series = <real>(2.0 / 7)
    else:
        series = (2.0 / 19 * square + 2.0 / 17) * square + 2.0 / 15
        series = (((series * square + 2.0 / 13) * square + 2.0 / 11) * square + 2.0 / 9)
        series = series * square + 2.0 / 7
    series = ((series * square + <real>(2.0 / 5)) * square + <real>(2.0 / 3)) * square + <real>2
    return series * s + power * <real>0.6931471805599453


cdef inline real log_of(real x) noexcept nogil:
    return _log_near(x, <real>(x - <real>1))


cdef inline real log1p_of(real x) noexcept nogil:
    return _log_near(<real>(x + <real>1), x)


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log_of(larger(x, <double>1e-300))


cdef inline double mixing(double first, double second) noexcept nogil:
    """The entropy that is lost when outcomes of these two probabilities become one."""
    return x_log_x(first + second) - x_log_x(first) - x_log_x(second)


cdef inline double sum_of(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += values[i]
    return total


cdef inline double sum_x_log_x(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += x_log_x(values[i])
    return total


cdef inline void add_scaled(
    real* target, const real* source, real scale, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        target[i] += scale * source[i]


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    """SplitMix64's output function (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline double uniform(uint64_t* stream) noexcept nogil:
    """The next number of a SplitMix64 stream, in [0, 1)."""
    stream[0] += 0x9E3779B97F4A7C15ULL
    return <int64_t>(mix(stream[0]) >> 11) / 9007199254740992.0


cdef inline Py_ssize_t below(uint64_t* stream, Py_ssize_t bound) noexcept nogil:
    return <Py_ssize_t>(uniform(stream) * bound)
