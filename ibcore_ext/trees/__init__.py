"""Decision trees with the least loss.

`states` is (rows, features) float64. A category is its number, a missing number is +inf, and what
no rule can place is NaN. `sums` has a row for each state: its weight w, w times each of its
targets, and w times their squares' sum. A leaf's loss is the squared error of its one target or,
if the tree chooses actions, the least of its targets' sums.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a type checker cannot see the compiled modules

    def __getattr__(name: str) -> Any: ...
