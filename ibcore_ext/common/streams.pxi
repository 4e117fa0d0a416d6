# Counter-based random numbers: SplitMix64 (Steele, Lea and Flood 2014).
# A stream is one uint64. Its n-th number depends on nothing else, and serves as a child stream too.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t


cdef inline uint64_t draw(uint64_t stream, uint64_t counter) noexcept nogil:
    """Return the 64 random bits at place `counter` of `stream`."""
    cdef uint64_t bits = stream + (counter + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t advanced(uint64_t stream) noexcept nogil:
    """Return the stream without its first number."""
    return stream + 0x9E3779B97F4A7C15ULL


cdef inline uint64_t below(uint64_t bits, uint64_t bound) noexcept nogil:
    """Map the high 32 bits to range(bound); each value's chance is within 2**-32 of 1 / bound."""
    return ((bits >> 32) * bound) >> 32


cdef inline double uniform(uint64_t bits) noexcept nogil:
    """Map 64 bits to a float strictly between 0 and 1."""
    return (<int64_t>(bits >> 12) + 0.5) / 4503599627370496.0


cdef inline uint64_t absorb(uint64_t stream, const uint64_t* words, int count) noexcept nogil:
    """Return the child of `stream` that some words name."""
    cdef int word
    for word in range(count):
        stream = draw(draw(stream, 0), words[word])
    return stream
