"""Rules in words, and as Python."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from ibcore.explain._trees.features import Feature
from ibcore.explain._trees.tree import Path, Tree

_ANY_NUMBER = sys.float_info.max  # the threshold that only parts numbers from missing ones
_INDENT = "    "


def in_words(path: Path, features: Sequence[Feature]) -> str:
    """Return the conditions on the way to a leaf, with one for each feature."""
    conditions = []
    for place in dict.fromkeys(split.feature for split, _ in path):
        feature = features[place]
        own = tuple((split, is_left) for split, is_left in path if split.feature == place)
        conditions.append(
            _of_categories(own, feature) if feature.categories else _of_numbers(own, feature)
        )
    if len(conditions) > 1:
        conditions = [f"({text})" if text.endswith(" or missing") else text for text in conditions]
    return " and ".join(conditions) or "always"


def _of_categories(path: Path, feature: Feature) -> str:
    kept: list[str] = []
    others: list[str] = []
    for code, category in enumerate(feature.categories):
        is_kept = all(split.goes_left[code] == is_left for split, is_left in path)
        (kept if is_kept else others).append("missing" if category is None else str(category))
    if len(kept) > len(others) + 1:
        return f"{feature.name} is not {_listed(others)}"
    return f"{feature.name} is {_listed(kept)}"


def _listed(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _of_numbers(path: Path, feature: Feature) -> str:
    low = max((split.threshold for split, is_left in path if not is_left), default=-math.inf)
    high = min((split.threshold for split, is_left in path if is_left), default=_ANY_NUMBER)
    may_lack = feature.has_missing and all(split.is_missing_left == side for split, side in path)
    if low >= high:
        return f"{feature.name} is missing"
    if low == -math.inf and high == _ANY_NUMBER:
        return f"{feature.name} is not missing"
    if high == _ANY_NUMBER:
        text = f"{feature.name} > {_number(low)}"
    elif low == -math.inf:
        text = f"{feature.name} ≤ {_number(high)}"
    else:
        text = f"{_number(low)} < {feature.name} ≤ {_number(high)}"
    return f"{text} or missing" if may_lack else text


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def as_python(tree: Tree, features: Sequence[Feature], answers: Sequence[Any], name: str) -> str:
    """Return the source of a function of one state. Users' names appear only as literals."""
    header = [
        f"def {name}(state):",
        f'{_INDENT}"""`state` maps each feature\'s name to its value."""',
    ]
    body = list(_branches(tree, features, iter(answers), 1))
    return "\n".join([*header, *(_HELPER if tree else []), *body, ""])


_HELPER = [
    "",
    "    def get(name, categories=(), may_lack=False):",
    "        value = state[name]",
    '        if str(value) in ("nan", "<NA>") and not isinstance(value, str):',
    "            value = None",
    "        if value not in categories if categories else value is None and not may_lack:",
    '            raise ValueError(f"the rules cannot place {name} = {value!r}")',
    "        return value",
    "",
]


def _branches(
    tree: Tree, features: Sequence[Feature], answers: Iterator, depth: int
) -> Iterator[str]:
    indent = _INDENT * depth
    if tree is None:
        yield f"{indent}return {next(answers)!r}"
        return
    split = tree.split
    feature = features[split.feature]
    if feature.categories:
        left = [
            one for one, is_left in zip(feature.categories, split.goes_left, strict=True) if is_left
        ]
        test = f"get({feature.name!r}, {list(feature.categories)!r}) in {left!r}"
    elif feature.has_missing:
        value = f"get({feature.name!r}, may_lack=True)"
        missing = f"{value} is None or" if split.is_missing_left else f"{value} is not None and"
        test = f"{missing} {value} <= {split.threshold!r}"
    else:
        test = f"get({feature.name!r}) <= {split.threshold!r}"
    yield f"{indent}if {test}:"
    yield from _branches(tree.left, features, answers, depth + 1)
    yield from _branches(tree.right, features, answers, depth)
