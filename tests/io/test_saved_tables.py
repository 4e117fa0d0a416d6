"""Known tables, saved in every way that people save them, are read back or refused."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ibcore import io

WORDS = ["cat", "big dog", "café", "NA", "x-ray", "a, b", "Größe", "l", "r"]
TITLES = ["Counts", "Survey of 2020", "# made by a script", "Counts, by group", "A; B"]
NOTES = ["Source: our lab, 2020", "* rounded", "Collected in the spring"]
NUMBERED = [range(9), range(1, 10), range(2015, 2024), [10 * 2**n for n in range(9)]]
SHAPES = st.tuples(st.integers(3, 6), st.integers(3, 5))
LABELS = st.none() | st.permutations(WORDS) | st.sampled_from(NUMBERED)
STATED = {(0, 0): "none", (1, 0): "rows", (0, 1): "columns", (1, 1): "both"}


@st.composite
def saved_tables(draw):
    """Return a table's values, its --labels, and its file's bytes."""
    values = draw(arrays(int, SHAPES, elements=st.integers(1, 99), unique=True))
    values = values / draw(st.sampled_from([1, 4]))
    side, top = draw(LABELS), draw(LABELS)
    separator = draw(st.sampled_from(",;\t| "))
    decimal = draw(st.sampled_from(".," if separator in ";\t" else "."))
    shown = values
    side = side and list(map(str, side[: len(values)]))
    top = top and list(map(str, top[: values.shape[1]]))
    if side and top and draw(st.booleans()):
        margin = draw(st.sampled_from(["All", "Row total", "Gesamt", "SUM"]))
        shown = np.pad(values, (0, 1))
        shown[:-1, -1], shown[-1] = values.sum(axis=1), [*values.sum(axis=0), values.sum()]
        side, top = [*side, margin], [*top, margin]

    def text(label):
        return f'"{label}"' if separator in label or " " in label else label

    rows = [[f"{value:g}".replace(".", decimal) for value in row] for row in shown]
    if side:
        rows = [[text(label), *row] for label, row in zip(side, rows, strict=True)]
    if top:
        corners = [["dose"], ['""'], []] if side else [[]]
        corner = draw(st.sampled_from(corners))
        is_from_r = side and not corner
        rows.insert(0, corner + [f'"{label}"' if is_from_r else text(label) for label in top])
    lines = [separator.join(row) for row in rows]
    if draw(st.booleans()):
        lines.insert(2, "")
    if title := draw(st.none() | st.sampled_from(TITLES)):
        lines = [title, "", *lines]
    if note := draw(st.none() | st.sampled_from(NOTES)):
        lines += ["", note]
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = (ending.join(lines) + ending).encode(encoding)
    return values, side and side[: len(values)], STATED[bool(side), bool(top)], content


@settings(max_examples=8 * settings().max_examples)
@given(saved_tables(), st.booleans())
def test_a_saved_table_is_read_or_refused_and_its_options_settle_it(
    tmp_path_factory, saved, zipped
):
    values, side, labels, content = saved
    path = tmp_path_factory.mktemp("saved") / ("table.csv.gz" if zipped else "table.csv")
    path.write_bytes(gzip.compress(content) if zipped else content)
    try:
        found = io.read_matrix(path)
    except ValueError as error:
        found = str(error)
    if isinstance(found, str):
        assert "--labels" in found or "--totals" in found
        totals = "keep" if "--totals" in found else "auto"
        found = io.read_matrix(path, labels=labels, totals=totals)
    np.testing.assert_array_equal(found, values)
    assert not side or found.index.tolist() == side


@given(st.text(alphabet='0123456789.,;\t\n\r "-eax#', max_size=60))
@pytest.mark.parametrize(
    "read", [io.read_matrix, io.read_columns, lambda path: io.read_lists(path, io.Options())]
)
def test_any_other_text_raises_nothing_but_a_refusal(tmp_path_factory, read, text):
    (path := tmp_path_factory.mktemp("text") / "table.csv").write_bytes(text.encode())
    try:
        outcome = len(read(path)) > 0
    except ValueError as error:
        outcome = "table.csv" in str(error)
    assert outcome
