"""Table 1 of Dodge et al. 2022, played again from their weights."""

import itertools
from pathlib import Path

from ibcore import agents, arena, mnk
from ibcore_cli import terminal

GAMES = 1000
NAMES = [f"agent{number}" for number in range(1, 7)]

# Wins, losses and draws of each pair in order.
# Dodge et al. leave out 5 v 6, which their totals give.
_PAIRS = [
    (726, 274, 0), (837, 163, 0), (967, 33, 0), (965, 35, 0), (975, 25, 0),
    (668, 332, 0), (940, 60, 0), (965, 35, 0), (964, 36, 0),
    (526, 474, 0), (913, 87, 0), (778, 222, 0),
    (592, 408, 0), (858, 141, 1),
    (909, 79, 12),
]  # fmt: skip
_PERCENT_AGAINST_RANDOM = 98.2, 94.2, 92.9, 73.0, 81.4, 48.0


def compare(folder: Path, seed: int, device: str, threads: int | None) -> None:
    """Print our counts beside those of Dodge et al."""
    game = mnk.Game(9, 4, 4)
    pool = {
        name: agents.load(folder / f"{name}.pth", game, illegal_moves="forfeit") for name in NAMES
    }
    settings: dict = {"games": GAMES, "openings": None, "seed": seed}
    settings |= {"device": device, "threads": threads}
    result = arena.round_robin(game, pool, **settings)
    random = arena.gauntlet(game, pool, {"random": agents.RandomAgent()}, **settings)
    pairs = list(itertools.combinations(range(len(NAMES)), 2))
    ours = [(result.wins[i, j], result.wins[j, i], result.draws[i, j]) for i, j in pairs]

    def totals(counts: list) -> list[str]:
        sums = [[0, 0, 0] for _ in NAMES]
        for (i, j), (wins, losses, draws) in zip(pairs, counts, strict=True):
            for place, own in ((i, (wins, losses, draws)), (j, (losses, wins, draws))):
                sums[place] = [total + more for total, more in zip(sums[place], own, strict=True)]
        return list(map(_triple, sums))

    print(f"Table 1a. Wins, losses and draws, in {GAMES:,} games a pair; an illegal move forfeits.")
    terminal.print_table(
        [
            ("agent", NAMES),
            ("ours", totals(ours)),
            ("paper", totals(_PAIRS)),
            ("wins v random", [f"{wins / GAMES:.1%}" for wins in random.wins[:-1, -1]]),
            ("paper", [f"{share:.1f}%" for share in _PERCENT_AGAINST_RANDOM]),
        ],
        left=["agent"],
    )
    print("Table 1b. Two samples of one pairing differ by up to about 45 wins.")
    terminal.print_table(
        [
            ("pair", [f"{i + 1} v {j + 1}" for i, j in pairs]),
            ("ours", map(_triple, ours)),
            ("paper", map(_triple, _PAIRS)),
            ("more wins", [f"{a[0] - b[0]:+d}" for a, b in zip(ours, _PAIRS, strict=True)]),
        ]
    )


def _triple(counts: tuple | list) -> str:
    return " ".join(f"{count:{width}d}" for count, width in zip(counts, (4, 4, 2), strict=True))
