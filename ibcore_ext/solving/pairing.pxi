# Pairings (Hales and Jewett 1963). If each of the attacker's open lines holds one of some disjoint
# pairs of squares, the defender answers a stone in a pair with the other, and no line is completed.

cdef enum:
    MOST_PAIRED_LINES = 32
    MOST_PAIRED_SQUARES = 64
    MOST_ATTEMPTS = 8  # pairs tried for one line
    UNFIT = -1000  # the merit of a pair that cannot be used


cdef bint has_pairing(const uint64_t* lines, int count, int* tries) noexcept nogil:
    """Search for one, until the tries run out. A line is a mask of its squares that are free."""
    cdef uint64_t[MOST_PAIRED_LINES] others
    cdef uint64_t first, second, pair, rest, best, tightest
    cdef uint64_t[MOST_ATTEMPTS] tried
    cdef int line, left, merit, best_merit, attempt, place
    if count == 0:
        return True
    tightest = lines[0]
    for line in range(count):
        tightest = lines[line] if popcount(lines[line]) < popcount(tightest) else tightest
    for attempt in range(MOST_ATTEMPTS):
        best = 0
        best_merit = UNFIT
        rest = tightest
        while rest:
            first = rest & -rest
            rest ^= first
            second = rest
            while second:
                pair = first | (second & -second)
                second &= second - 1
                merit = merit_of(pair, lines, count)
                for place in range(attempt):
                    merit = UNFIT if tried[place] == pair else merit
                if merit > best_merit:
                    best = pair
                    best_merit = merit
        if best == 0 or tries[0] <= 0:
            return False
        tries[0] -= attempt > 0
        tried[attempt] = best
        left = 0
        for line in range(count):
            others[left] = lines[line] & ~best
            left += lines[line] & best != best
        if has_pairing(others, left, tries):
            return True
    return False


cdef inline int merit_of(uint64_t pair, const uint64_t* lines, int count) noexcept nogil:
    """A pair should serve many lines and take squares from few, and must leave each line two."""
    cdef int line, merit = 0
    cdef uint64_t taken, rest
    for line in range(count):
        taken = lines[line] & pair
        rest = lines[line] & ~pair
        if taken == pair:
            merit += 2
        elif taken:
            merit -= 1 if rest & (rest - 1) else -2 * UNFIT
    return merit
