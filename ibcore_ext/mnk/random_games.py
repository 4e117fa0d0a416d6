"""Whole games between two random players from the empty board, one in each byte of a vector.

Such a game is a uniform permutation that gives each square a time; seat 0 owns the even times. A
line is complete at the latest time of its squares if one seat owns them all, and the earliest
complete line ends the game. Square i is inserted at a uniform place among those before it, and is
pushed back by each later square that is inserted at or before it.
"""

import numpy as np
from numpy import int8, int16, uint64
from numpy.typing import NDArray

from ibcore_ext.common.jit import kernel, primitive
from ibcore_ext.common.lane_streams import draw
from ibcore_ext.common.simd import (
    BYTE_LANES,
    LANES,
    add,
    bits_and,
    less,
    load,
    maximum,
    minimum,
    multiply,
    multiply_high,
    splat,
    store,
    subtract,
)
from ibcore_ext.mnk.geometry import Geometry

Bytes = NDArray[np.int8]
Words = NDArray[np.int16]
NEVER = 127
MOST_SQUARES = NEVER - 1

_TOGETHER = 4  # squares, or lines, that are worked on at once
_KEY_BYTES = 6
_OUTCOMES_A_FRACTION = 2**19  # of its 2**32 values, so each chance is right to 1 part in 8,000


@primitive
def _digit(high: object, low: object, base: object) -> tuple:
    """Multiply a 32-bit fraction by `base`; return the whole part, and the new fraction."""
    sign, part = splat(int16(-0x8000)), multiply(high, base)
    rest = add(part, multiply_high(low, base))
    carry = less(add(rest, sign), add(part, sign))  # as unsigned numbers
    return subtract(multiply_high(high, base), carry), rest, multiply(low, base)


@primitive
def _insertions(noise: Words, stops: NDArray[np.int64], places: Words) -> None:
    """Set both bytes of `places[i]` uniformly in range(i + 1). Fraction f serves to `stops[f]`."""
    start, byte = 0, splat(int16(256))
    for fraction, stop in enumerate(stops):
        a, b = load(noise, 4 * fraction), load(noise, 4 * fraction + 1)
        c, d = load(noise, 4 * fraction + 2), load(noise, 4 * fraction + 3)
        for square in range(start, stop):
            base = splat(int16(square + 1))
            (even, a, b), (odd, c, d) = _digit(a, b, base), _digit(c, d, base)
            store(places, square, add(even, multiply(odd, byte)))
        start = stop


@primitive
def _pushed(place: object, later: object) -> object:
    return subtract(place, less(later, place))


@primitive
def _deal(places: Bytes, squares: int, times: Bytes) -> None:
    """Turn places of insertion into times. Rows of `places` past the last square hold NEVER."""
    one = splat(int8(1))
    for first in range(0, squares, _TOGETHER):
        a, b = load(places, first), load(places, first + 1)
        c, d = load(places, first + 2), load(places, first + 3)
        # Each is held as its time plus one, so that "at or before" is one comparison.
        a = _pushed(_pushed(_pushed(add(a, one), b), c), d)
        b, c, d = _pushed(_pushed(add(b, one), c), d), _pushed(add(c, one), d), add(d, one)
        for later in range(first + _TOGETHER, squares):
            place = load(places, later)
            a, b, c, d = _pushed(a, place), _pushed(b, place), _pushed(c, place), _pushed(d, place)
        for offset, time in enumerate((a, b, c, d)):
            store(times, first + offset, subtract(time, one))


@primitive
def _end(lines: NDArray[np.uint64], squares: int, times: Bytes, owned: Bytes) -> object:
    """Return the time of the winning move, or NEVER. `lines` is as `_grouped` gives it."""
    never, zero, one = splat(int8(NEVER)), splat(int8(0)), splat(int8(1))
    for square in range(squares):
        time = load(times, square)
        odd = bits_and(less(zero, bits_and(time, one)), never)
        store(owned, 2 * square, maximum(time, odd))
        store(owned, 2 * square + 1, maximum(time, subtract(never, odd)))
    end = never
    for group in range(uint64(len(lines))):
        a = b = c = d = e = f = g = h = zero
        for place in range(uint64(lines.shape[1])):
            w, x = np.int64(lines[group, place, 0]), np.int64(lines[group, place, 1])
            y, z = np.int64(lines[group, place, 2]), np.int64(lines[group, place, 3])
            a, b = maximum(a, load(owned, w)), maximum(b, load(owned, w + 1))
            c, d = maximum(c, load(owned, x)), maximum(d, load(owned, x + 1))
            e, f = maximum(e, load(owned, y)), maximum(f, load(owned, y + 1))
            g, h = maximum(g, load(owned, z)), maximum(h, load(owned, z + 1))
        for latest in (a, b, c, d, e, f, g, h):
            end = minimum(end, latest)
    return end


@primitive
def _checksum(times: Bytes, squares: int, end: object, sums: Bytes) -> None:
    """Store Fletcher's running sums of the stones' times, to the sixth order, and then `end`."""
    a = b = c = d = e = f = splat(int8(0))
    empty = add(minimum(end, splat(int8(squares))), splat(int8(1)))
    for square in range(squares):
        a = add(a, minimum(load(times, square), empty))
        b = add(b, a)
        c = add(c, b)
        d = add(d, c)
        e = add(e, d)
        f = add(f, e)
    for row, total in enumerate((a, b, c, d, e, f, end)):
        store(sums, row, total)


@kernel
def _grouped(board: Geometry) -> NDArray[np.uint64]:
    """Return (groups, k, _TOGETHER): twice the squares of the lines, the last repeated to fill."""
    count, k = board.lines.shape
    lines = np.empty((-(-count // _TOGETHER), k, _TOGETHER), np.uint64)
    for group, place, member in np.ndindex(lines.shape):
        lines[group, place, member] = (
            2 * board.lines[min(_TOGETHER * group + member, count - 1), place]
        )
    return lines


@kernel
def _fraction_stops(squares: int) -> NDArray[np.int64]:
    stops, used, outcomes = np.full(squares, squares), 0, 1
    for square in range(squares):
        outcomes *= square + 1
        if outcomes > _OUTCOMES_A_FRACTION:
            stops[used], used, outcomes = square, used + 1, square + 1
    return stops[: used + 1]


@kernel
def play_random(
    board: Geometry,
    streams: NDArray[np.uint64],
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    moves: NDArray[np.int16],
) -> tuple[NDArray[np.int8], NDArray[np.uint64]]:
    """Play games `starts[i]` to `stops[i]` of each stream; return their winners' seats and keys.

    Games with the same moves have the same key. `moves` is filled in if it has any rows.
    """
    squares, count = len(board.runs), (stops - starts).sum()
    lines, fractions = _grouped(board), _fraction_stops(squares)
    bits = np.empty(len(fractions) * LANES, np.uint64)
    places = np.full((squares + _TOGETHER, BYTE_LANES), NEVER, np.int8)
    noise, words = bits.view(np.int16).reshape(-1, LANES), places.view(np.int16)
    times, owned = np.empty_like(places), np.empty((2 * squares, BYTE_LANES), np.int8)
    sums = np.empty((_KEY_BYTES + 1, BYTE_LANES), np.int8)
    octets = sums.view(np.uint8).ravel()
    winners, keys, at = np.empty(count, np.int8), np.empty(count, np.uint64), 0
    for block, stream in enumerate(streams):
        for first in range(starts[block] - starts[block] % BYTE_LANES, stops[block], BYTE_LANES):
            own = draw(stream, first)
            for word in range(len(bits)):
                bits[word] = draw(own, word)
            _insertions(noise, fractions, words)
            _deal(places, squares, times)
            _checksum(times, squares, _end(lines, squares, times, owned), sums)
            low, high = max(starts[block] - first, 0), min(stops[block] - first, BYTE_LANES)
            _report(octets, low, high - low, at, winners, keys)
            for lane in range(low, high if len(moves) else low):
                for square in range(squares):
                    time = times[square, lane]
                    moves[at + lane - low, time] = square if time <= sums[-1, lane] else -1
            at += high - low
    return winners, keys


@primitive
def _report(sums: NDArray, low: int, lanes: int, at: int, winners: Bytes, keys: NDArray) -> None:
    for lane in range(lanes):
        end = sums[uint64(_KEY_BYTES * BYTE_LANES + low + lane)]
        winners[uint64(at + lane)] = -1 if end == NEVER else end & 1
    for lane in range(lanes):
        key = uint64(0)
        for row in range(_KEY_BYTES):
            key = key << uint64(8) | sums[uint64(row * BYTE_LANES + low + lane)]
        keys[uint64(at + lane)] = key
