# A position as the state of its lines, which moves change and restore.
#
# A line is *open* for a side while the other has no stone in it. Without gravity, the open lines
# are all that matters, so positions that differ only in dead stones and squares share a key.

cdef enum:
    MOST_SQUARES = 361
    MOST_LINES = 1444
    MOST_CROSSING = 76  # lines through a square
    EMPTY = -1

cdef struct Key:  # 128 random bits, so that two positions never meet by chance
    uint64_t check
    uint64_t place

cdef struct Lines:
    int count
    int k
    int squares
    int columns
    bint gravity
    const uint16_t* members  # (lines, k)
    const uint16_t* runs  # (squares, 4, 2)
    uint8_t crossing_count[MOST_SQUARES]
    uint16_t crossing[MOST_SQUARES][MOST_CROSSING]
    int8_t owner[MOST_SQUARES]  # a side, or EMPTY
    uint8_t stones[2][MOST_LINES]
    Key keys[MOST_LINES]  # of each line with its stones
    Key key


cdef inline Key random_key(uint64_t kind, uint64_t number) noexcept nogil:
    cdef uint64_t check = draw(kind << 56, number)
    return Key(check, check * 0xD6E8FEB86659FD93ULL ^ check >> 29)


cdef inline void mix_in(Key* key, Key other) noexcept nogil:
    key.check ^= other.check
    key.place ^= other.place


cdef inline Key stone_key(int line, int square, int side) noexcept nogil:
    return random_key(1, (line * MOST_SQUARES + square) * 2 + side)


cdef void lay_out(Lines* lines, geometry) noexcept:
    """The geometry must outlive the lines."""
    cdef const uint16_t[:, ::1] members = geometry.lines
    cdef Board board = board_of(geometry)
    cdef int line, place, square
    lines.count = board.lines
    lines.k = members.shape[1]
    lines.squares = board.squares
    lines.columns = board.columns
    lines.gravity = board.gravity
    lines.members = &members[0, 0] if lines.count else NULL
    lines.runs = board.runs
    for line in range(lines.count):
        for place in range(lines.k):
            square = members[line, place]
            lines.crossing[square][lines.crossing_count[square]] = line
            lines.crossing_count[square] += 1


cdef void clear(Lines* lines) noexcept nogil:
    cdef int line
    memset(lines.owner, EMPTY, sizeof(lines.owner))
    memset(lines.stones, 0, sizeof(lines.stones))
    lines.key = Key(0, 0)
    for line in range(lines.count):
        lines.keys[line] = random_key(2, line)
        mix_in(&lines.key, lines.keys[line])


cdef inline Key key_after(const Lines* lines, int square, int side) noexcept nogil:
    cdef Key key = lines.key
    cdef int place, line
    if lines.gravity:
        mix_in(&key, stone_key(MOST_LINES, square, side))
        return key
    for place in range(lines.crossing_count[square]):
        line = lines.crossing[square][place]
        if lines.stones[1 - side][line] == 0:
            mix_in(&key, stone_key(line, square, side))
        elif lines.stones[side][line] == 0:  # it closes the line
            mix_in(&key, lines.keys[line])
    return key


cdef inline void put(Lines* lines, int square, int side) noexcept nogil:
    lines.key = key_after(lines, square, side)
    lines.owner[square] = side
    change(lines, square, side, 1)


cdef inline void take_back(Lines* lines, int square, Key before) noexcept nogil:
    change(lines, square, lines.owner[square], -1)
    lines.owner[square] = EMPTY
    lines.key = before


cdef inline void change(Lines* lines, int square, int side, int stones) noexcept nogil:
    cdef int place, line
    for place in range(lines.crossing_count[square]):
        line = lines.crossing[square][place]
        lines.stones[side][line] += stones
        mix_in(&lines.keys[line], stone_key(line, square, side))


cdef inline bint is_playable(const Lines* lines, int square) noexcept nogil:
    """The square must be empty."""
    cdef int under = square + lines.columns
    return not lines.gravity or under >= lines.squares or lines.owner[under] != EMPTY


cdef inline int empty_squares(const Lines* lines, int line, int* squares) noexcept nogil:
    """List a line's empty squares, and return their number. `squares` has room for k + 1."""
    cdef int place, count = 0
    for place in range(lines.k):
        squares[count] = lines.members[line * lines.k + place]
        count += lines.owner[squares[count]] == EMPTY
    return count
