# The rules, on the bitboards that geometry.py describes. `stones` points at one position's words.

include "../common/streams.pxi"

cdef enum:
    MOVER = 0
    OPPONENT = 1
    NO_SQUARE = -1

cdef struct Board:
    int squares
    int columns
    int words
    int lines
    bint gravity
    const uint16_t* runs  # (squares, 4, 2)
    const uint64_t* masks  # (lines, words)


cdef inline Board board_of(geometry):
    """The geometry must outlive the result."""
    cdef const uint16_t[:, :, ::1] runs = geometry.runs
    cdef const uint64_t[:, ::1] masks = geometry.masks
    cdef Board board
    board.squares = runs.shape[0]
    board.columns = geometry.columns
    board.words = masks.shape[1]
    board.lines = masks.shape[0]
    board.gravity = geometry.gravity
    board.runs = &runs[0, 0, 0]
    board.masks = &masks[0, 0] if board.lines else NULL
    return board


cdef inline bint has(
    const Board* board, const uint64_t* stones, int side, int square
) noexcept nogil:
    return (stones[side * board.words + (square >> 6)] >> (square & 63)) & 1


cdef inline bint is_occupied(const Board* board, const uint64_t* stones, int square) noexcept nogil:
    return has(board, stones, MOVER, square) | has(board, stones, OPPONENT, square)


cdef inline bint is_legal(const Board* board, const uint64_t* stones, int square) noexcept nogil:
    """A stone needs an empty square and, under gravity, the last row or another stone below it."""
    cdef int under = square + board.columns
    if is_occupied(board, stones, square):
        return False
    return not board.gravity or under >= board.squares or is_occupied(board, stones, under)


cdef inline int placed(const Board* board, const uint64_t* stones, int square) noexcept nogil:
    """Return what the last move would be after a turn on `square`."""
    return square if is_legal(board, stones, square) else NO_SQUARE


cdef inline int landing(const Board* board, const uint64_t* stones, int column) noexcept nogil:
    """Return the lowest empty square of a column, or a negative number if it is full."""
    cdef int square = board.squares - board.columns + column
    while square >= 0 and is_occupied(board, stones, square):
        square -= board.columns
    return square


cdef inline bint holds_any(
    const Board* board, int start, int stop, const uint64_t* own
) noexcept nogil:
    """Say whether one side's stones fill any of the lines from `start` to `stop`."""
    cdef bint found = False
    cdef uint64_t missing
    cdef int line, word
    if board.words == 1:
        for line in range(start, stop):
            found |= (board.masks[line] & ~own[0]) == 0
        return found
    for line in range(start, stop):
        missing = 0
        for word in range(board.words):
            missing |= board.masks[line * board.words + word] & ~own[word]
        found |= missing == 0
    return found


cdef inline bint play(const Board* board, uint64_t* stones, int square) noexcept nogil:
    """Take the mover's turn on `square`, and say whether it wins. An illegal square is a pass."""
    cdef const uint16_t* runs = board.runs + 8 * square
    cdef bint won = False
    cdef int direction, word
    if is_legal(board, stones, square):
        stones[square >> 6] |= <uint64_t>1 << (square & 63)
        for direction in range(4):
            won |= holds_any(board, runs[2 * direction], runs[2 * direction + 1], stones)
    for word in range(board.words):
        stones[word], stones[board.words + word] = stones[board.words + word], stones[word]
    return won
