# A board under gravity in one word, so that many games can be played at once, with no branches.
#
# A column is a run of bits from the bottom up, with a spare bit on top. Adding the bottom row to
# the occupied squares therefore carries into each column's lowest empty one.

include "../dispatch.pxi"
include "board.pxi"

cdef enum:
    MOST_SHIFTS = 3  # which find lines of up to 8
    DROPS = 8  # for each random number

cdef struct Word:
    bint fits
    uint64_t columns
    uint64_t height  # of a column with its spare bit
    uint64_t column  # the first one's squares
    uint64_t bottom
    uint64_t full
    uint64_t shifts[4][MOST_SHIFTS]  # in each direction, how far to shift to double a run
    uint64_t bits[64]  # of each square
    bint is_short  # whether two shifts find a line


cdef inline Word word_of(const Board* board, int k) noexcept:
    cdef Word word
    cdef int step, direction, square, row, column
    cdef int rows = board.squares // board.columns, reach = 1
    cdef int[4] strides = [1, rows, rows + 1, rows + 2]
    word.fits = board.gravity and board.columns * (rows + 1) <= 64 and k <= 8 and rows < 14
    if not word.fits:
        return word
    word.columns = board.columns
    word.height = rows + 1
    word.column = (<uint64_t>1 << rows) - 1
    word.bottom = 0
    for step in range(board.columns):
        word.bottom |= <uint64_t>1 << (step * word.height)
    word.full = word.bottom * word.column
    for square in range(board.squares):
        row, column = divmod(square, board.columns)
        word.bits[square] = <uint64_t>1 << (column * word.height + rows - 1 - row)
    word.is_short = k <= 4
    for step in range(MOST_SHIFTS):
        for direction in range(4):
            word.shifts[direction][step] = strides[direction] * min(reach, k - reach)
        reach += min(reach, k - reach)
    return word


cdef inline uint64_t as_word(const Word* word, const uint64_t* stones, int side) noexcept nogil:
    """A board that fits has one word of stones a side."""
    cdef uint64_t own = 0, left = stones[side]
    while left:
        own |= word.bits[lowest_bit(left)]
        left &= left - 1
    return own


cdef inline uint64_t dropped(const Word* word, uint64_t occupied, uint64_t foot) noexcept nogil:
    """Return the bit that a stone falls to in the column whose first bit is `foot`; 0 if full."""
    return (occupied + word.bottom) & (word.column << foot)


cdef inline void draw_feet(
    const Word* word, uint64_t bits, uint64_t* feet, Py_ssize_t stride
) noexcept nogil:
    """Draw DROPS columns: the digits of each half of the bits, as a fraction in base `columns`."""
    cdef uint64_t rest
    cdef int half, digit
    for half in range(2):
        rest = bits >> (32 * half)
        for digit in range(DROPS // 2):
            rest = (rest & 0xFFFFFFFFULL) * word.columns
            feet[(half * (DROPS // 2) + digit) * stride] = (rest >> 32) * word.height


cdef inline bint has_line(const Word* word, uint64_t own, bint is_short) noexcept nogil:
    """Pass `is_short` as a constant, so that a loop over lanes has no branch."""
    cdef uint64_t runs, lines = 0
    cdef int direction
    for direction in range(4):
        runs = own & (own >> word.shifts[direction][0])
        runs &= runs >> word.shifts[direction][1]
        if not is_short:
            runs &= runs >> word.shifts[direction][2]
        lines |= runs
    return lines != 0
