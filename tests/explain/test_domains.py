import numpy as np
import pytest

from ibcore.explain import domains


def test_the_grids_are_the_papers():
    grid = domains.manhattan_grid()
    assert grid[1].tolist() == pytest.approx([0, 1 / 3, 2 / 3, 1, 2 / 3])
    assert grid[4, 0] == -1
    assert domains.random_grid()[0, 0] == pytest.approx(0.27984, abs=1e-5)
    assert domains.manhattan_grid(40, 7).shape == domains.random_grid(40, 7).shape == (40, 7)


def test_the_built_in_palette_has_the_surveys_layout_and_says_that_it_is_not_it():
    palette = domains.palette()
    assert (len(palette.chips), palette.shown.sum()) == (330, 122)
    assert np.isfinite(palette.chart(palette.blue)).sum() == 122
    assert "not the World Color Survey" in palette.source
    assert set(palette.binned_blue[(palette.blue >= 0.125) & (palette.blue < 0.25)]) == {-0.5}


def test_the_surveys_chips_are_read(data):
    chips = domains.palette(data / "colour/cnum-vhcm-lab-new.txt").chips
    np.testing.assert_array_equal(chips[["row", "hue"]], domains.palette().chips[["row", "hue"]])
    # L* = 96 is a luminance of 0.900, which sRGB encodes as 0.955.
    assert chips.iloc[0, 2:].tolist() == pytest.approx([0.955] * 3, abs=0.002)
