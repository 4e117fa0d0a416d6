# Compiles a function for each vector unit, and picks one at run time.

cdef extern from *:
    """
    #include <stdint.h>
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
    #define IBCORE_CLONES target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")
    #elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define IBCORE_CLONES target_clones("avx2", "default")
    #endif
    #ifdef IBCORE_CLONES
    #define IBCORE_WIDE __attribute__((IBCORE_CLONES, flatten))
    #else
    #define IBCORE_WIDE
    #endif
    #ifdef __GNUC__
    #define IBCORE_PREFETCH(address) __builtin_prefetch(address)
    #define IBCORE_POPCOUNT __builtin_popcountll
    #define IBCORE_LOWEST_BIT __builtin_ctzll
    #define IBCORE_HIGHEST_BIT(bits) (63 - __builtin_clzll(bits))
    #else
    #include <intrin.h>
    #define IBCORE_PREFETCH(address)
    #define IBCORE_POPCOUNT __popcnt64
    #define IBCORE_LOWEST_BIT _tzcnt_u64
    #define IBCORE_HIGHEST_BIT(bits) (63 - _lzcnt_u64(bits))
    #endif
    """
    void prefetch "IBCORE_PREFETCH"(const void* address) noexcept nogil
    int popcount "IBCORE_POPCOUNT"(unsigned long long bits) noexcept nogil
    int lowest_bit "IBCORE_LOWEST_BIT"(unsigned long long bits) noexcept nogil
    int highest_bit "IBCORE_HIGHEST_BIT"(unsigned long long bits) noexcept nogil

    # A function with one of these return types is compiled for each vector unit, and the loader
    # picks the one that the CPU has.
    ctypedef void wide "IBCORE_WIDE void"
    ctypedef int wide_int "IBCORE_WIDE int"
    ctypedef double wide_double "IBCORE_WIDE double"
