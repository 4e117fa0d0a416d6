"""Every constant that trades the IB solvers' speed against their quality, with its reason.

None changes what a result means: figures are always those of the returned encoder. Information is
in nats, and work is counted in multiplications. The kernels read these once, when imported. After
a change, run `make bench ARGS="-k 'quality or scale or sweep'"`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ibcore_ext.ib.rows import Rows

# Which solver

IDENTITY_ROWS = 1024  # up to here, starting from a cluster for each row is affordable
ANNEALED_WORK = 2**26  # rows x clusters x columns up to which annealing a whole table is quicker
ROUGH_FILLED_SHARE = 0.7  # with fewer entries than this, zeros make many local optima
ROUGH_ANNEALED_ROWS = 32  # above this, probes now and then miss 0.004 bit that growing finds
ROUGH_GROWN_ROWS = 512  # up to here, growing has time for hard rivals, and for seeds at every beta
MOST_DENSE_CLUSTERS = 128  # up to this `max_clusters`, matrix products beat shortlists

# The envelope, and default betas

WORTH_POLISHING = 2e-5  # a point that is beaten by less is replaced, and not solved again
POLISHING_ROUNDS = 4  # each can carry a better solution on to the next beta
SPLIT_HALVINGS = 16  # the slightest split then gains about 1e-9, well above rounding
POWER_PRECISION = 1e-6  # the relative gain of a step at which power iteration has settled
BETAS_PER_DECADE = 4  # of the first grid; the gaps decide the rest
LARGEST_GAP = 1 / 24  # between neighbours, as a share of the curve's width or height
FIRST_GAP = 1 / 200  # the same next to the origin, so that the first split shows
GAP_MARGIN = 0.85  # even steps in beta are not quite even steps on the curve
GROWN_DEEPEST_GAP = 4e-4  # times beta: with the solver's own error, under 0.0005 bit
CLOSEST_BETAS = 3e-4  # of beta - 1: a gap that is left between betas this close is a jump
CLOSEST_ROUGH_BETAS = 2e-3  # the same where local optima would look like gaps at a finer scale
JUMP_WIDTH_MARGIN = 2  # on the flat top of a curve, noise alone can leave a gap of two steps
FILLING_ROUNDS = 14  # each about halves the gaps


def power_steps(entries: int) -> int:
    """Return the most steps to find the first split. After n, its beta is within about 1 / n."""
    return min(max(2**29 // entries, 24), 300)


def deepest_gap(beta: float) -> float:
    """Return what may lie between two points: under 0.01 bit to beta 8, and unseen beyond it."""
    return 6.5e-3 * max(beta / 8, 1) ** 2


# Budgets

FORGONE_INFORMATION = 5e-5  # is not worth another beta, nor twice the clusters of sharing time,
UNSPENT_SHARE = 2e-3  # as long as no more than this of the budget is left
REFINEMENTS = 16  # betas solved to meet a budget; a smooth curve needs about four
GROWN_REFINEMENTS = 4  # there each costs more, and sharing time is as good within the noise
RIVAL_CLUSTERING_WORK = 2**26  # entries x clusters up to which `cluster` takes a few seconds
LIMITED_SWEEP_WORK = 2**22  # the same for a whole curve under that limit on clusters

# Whole tables: the iteration

MERGE_EVERY = 6  # iterations; looking for pairs costs about one
MERGE_AFTER_CHANGE = 0.05  # of beta: after less, a solution that settles at once has no new pairs
FLOAT32_WORK = 2e4  # in an iteration; below this, float32 gains nothing
CHAIN_WORK = 2**20  # in an iteration; below this, one chain of betas is quickest
SPREAD_WORK = 2**27  # from here on, an iteration is spread over threads
CHUNK_WORK = 2**24  # a thread's share of that, large beside the cost of a task
MOST_CHUNKS = 16  # each returns a whole table


def table_tolerance(entries: int) -> float:
    """Return the default tolerance in bits: a small table can afford many more digits."""
    return min((entries / 8000) ** 4, 1e-12 * entries**2, 3e-6)


def default_limit(rows: int, entries: int) -> int:
    """Return the most clusters for alpha below 1, where every row meets every cluster."""
    affordable = IDENTITY_ROWS if rows <= IDENTITY_ROWS else 2**28 // entries
    return min(max(affordable, 256), 2048)


# Whole tables: the search

QUICK_PROBES = 16  # with the next two, adds about a tenth to a sweep of a smooth table
QUICK_PROBE_STEPS = 5
QUICK_PROBE_SPACING = 0.4  # of beta - 1, between searches
THOROUGH_PROBES = 128  # with the next two, within 0.002 bit of random restarts on sparse tables
THOROUGH_PROBE_STEPS = 24
THOROUGH_PROBE_SPACING = 0.02
ROUGH_GAIN = 5e-4  # once quick probes gain this much, the table gets thorough ones
LEAST_GROWTH = 1e-3  # a probe that grows by less can gain no more than that
PROBE_BLUR_NATS = 4.0  # a start is blurred until its own row is about this far from it
SAME_PROBE = 0.1  # beta x chi-square within which two probes have found one cluster
NEWCOMER_MASS = 0.4  # of the mean cluster's: enough to grow soon, too little to upset the rest
SPLIT_STEPS = 12  # what the halves of a split get, to find their direction, before any verdict
FEWEST_SEEDS = 32  # that a large table gets at once, so that small topics are hit
GATHERING_STEPS = 6  # in which seeds gather rows, at a beta that is
GATHERING_SHARPNESS = 8  # so many times higher
EXCHANGE_WORK = 2**16  # rows x entries below which alpha under 1 has time to try dropping clusters
MOST_SWAPS = 4  # exchanges in a row that may fail
SCOUTED_WORK = 2**19  # in an iteration; below this, a limit on clusters gets the scouts' search
SCOUTED_STARTS = 3  # the best encoder before settling is not always the best after


def scout_betas(first_split: float) -> NDArray[np.float64]:
    """Return rising betas from before the first split to where clusters are all but hard."""
    return 1 + np.geomspace(0.7 * (first_split - 1), 16 * first_split, 16)


# Hard clusters

DOUBTFUL_MARGIN = 0.3  # of the mean margin: rows under it are visited between full passes
SHARING_BETAS = 8  # to each side, which may take what is found at one
ROUGH_START = 1e-4  # of I(X;Y): one of `cluster`'s starts is done when a pass gains less


def kicks(work: int, rows: int) -> int:
    """Return how many random kicks in a row may fail at one beta: about a millisecond's worth."""
    return min(64, 2**21 // (work + 256 * rows))


# Shortlists: the ladder

LOWEST_RUNG = 1.03  # a disconnected table splits at beta 1, from which doubling gets nowhere
RUNG_RATIO = 2.0  # of beta - 1; in four dimensions it takes four times the clusters
SATURATION_MARGIN = 1.05  # over the guess of where the curve ends, since a miss costs a rung
LONGEST_LAST_RUNG = 1.35  # times the usual next rung, if that saves one
NOTHING_LOST = 1e-6  # of I(X;Y): a solution that lacks less is the last
ALL_BUT_HARD = 0.02  # H(T|X) under which a solution at the limit on clusters is the last
NEARLY_FULL = 0.9  # of that limit
PLENTIFUL_CLUSTERS = 256  # after a start from above with so many, seeds gain under 1e-4 x beta
BETAS_FROM_ONE_START = 4  # solved side by side; more would start too far from their own
POLISHING_FINENESS = 1.6  # times beta, in choosing a level: about one level finer
ROWS_IN_FLIGHT = 2**21  # over all threads; each row in work takes some 400 bytes
NARROW_COLUMNS = 64  # in a dense table with no more, seeds find the topics by themselves
ROUGH_TOPICS = 1e-3  # of I(X;Y): the gain of a pass at which hard topics are good enough to soften
TABLE_BLUR = 0.05  # times 1 / beta: the p(y) added to decoders, so that no zero keeps a row out
FEWEST_GROUPS = 512  # on the coarsest level; fewer would save nothing


def topic_limit(rows: Rows) -> int:
    """Return how many hard clusters to look for topics with: more than most tables have."""
    by_passes = max(2**26 // rows.entries, 64)
    by_table = min(8 * rows.entries, 2**23) // rows.width  # merges read whole rows of it
    return min(by_passes, by_table, rows.count // 16, 256)


def topic_betas(identity_tie: float) -> NDArray[np.float64]:
    """Return the falling betas at which those merge. Higher up, the identity beats any topics."""
    return 1 + (identity_tie - 1) * np.geomspace(1.5, 0.1, 12)


def table_clusters(rows: Rows) -> int:
    """Return the most clusters whose table costs no more than a pass over the rows."""
    return min(rows.entries // rows.width, 2**24 // rows.width, 256)


def starting_pairs(rows: Rows) -> int:
    """Return how many of such a table's shares go on to shortlists, which are dearer a pair."""
    return rows.count * (4 + 2**23 // rows.entries)


def coarse_loss(beta: float) -> float:
    """Return the information that merging rows may lose.

    A solution on merged rows costs about (beta x loss)^2 / 10 more on the real ones. That must stay
    small beside beta, and under 0.01, or a change of level would look like a jump.
    """
    return min(0.015, 0.04 / math.sqrt(beta), 0.28 / beta)


# Shortlists: one beta

STEPS_BEFORE_SEEDS = 2  # enough to learn which rows the start serves badly at the new beta
MOST_ROUNDS = 12  # of seeds; two or three are usual
SEED_DENSITY = 0.8  # seeds for each neighbourhood; more only merge again
SEED_MASS = 0.3  # of the neighbourhood's mass, that a seed starts with
SEED_BOOST = 1.0  # or at least its row's mass, times up to e to this power
BLUR = 0.7  # times 1 / beta: the share of p(y) in a new decoder, which lets other rows in
NOISE_STEPS = 4  # calm steps' gains; polishing for less would only start a chain of such gains
TIDY_EVERY = 6  # iterations between merges, which cost about two, and kill seeds that come early
HARMLESS = 10  # tolerances, for each unit of its mass, that merging a cluster away may cost
FEW_MERGES = 0.02  # of the clusters: a round with no more leaves a settled encoder settled
DENSE_SCAN_ADVANTAGE = 40  # a multiplication in vector lanes, over one through an index
MOST_TABLE_CLUSTERS = 48  # up to here, a table's encoder is quickest made from all clusters
FEW_PAIRS = 2**15  # an encoder this small is kept as it is, even if its table is smaller
FINAL_REACH = 10.0  # of a stored table's encoder; what lies further holds under 1e-3 of a row


def cost_scale(beta: float, rows: Rows) -> float:
    """Return the size of costs: beta, but less just above 1, or if there is little to keep."""
    return beta * min(max(beta - 1, 0.25), 1) * min(2 * rows.information, 1)


def step_gain(beta: float, rows: Rows) -> float:
    """Return the gain under which a step counts as calm.

    A small level can afford many steps. On a large one, local optima differ by far more.
    """
    relative = min(max(5e-11 * rows.entries, 2e-7), 3e-5)
    return max(min(relative * cost_scale(beta, rows), 5e-3), least_gain(beta, rows))


def least_gain(beta: float, rows: Rows) -> float:
    """Return the least gain that shows through rounding, of float32 shares and of float64 sums."""
    return 1e-9 * cost_scale(beta, rows) + 1e-15 * beta


def round_gain(beta: float, rows: Rows) -> float:
    """Return the gain under which a round of seeds is the last. The next gains about a tenth."""
    return min(max(4e-9 * rows.entries, 2e-5), 2e-3) * cost_scale(beta, rows)


def reach(beta: float, rows: Rows) -> float:
    """Return how far below a row's best logit its shortlist ends: the rest is one calm step."""
    return min(max(-math.log(step_gain(beta, rows)), 5), 9)


def most_per_row(rows: int) -> int:
    """Return the longest shortlist, which bounds memory where rows spread in many dimensions."""
    return max(2**20 // rows, 48)


def fewest_seeds(entries: int) -> int:
    """Return the least seeds of a round. At a low beta each meets every row, so few if large."""
    return min(max(2**21 // entries, 4), 32)


def scan_budget(entries: int) -> float:
    """Return the work for recruiting in a round: all of a small table, else some ten steps'."""
    return 2e7 + 20 * entries
