import numpy as np
import pytest

from ibcore_web.study import Settings, scenarios


def plan_of(folder, name, more=""):
    text = f'[abstraction]\nscenarios = [{{ name = "own", rewards = "{name}"{more} }}]'
    (folder / "study.toml").write_text(text)
    task = Settings.read(folder / "study.toml").abstraction
    return scenarios.plan(task.scenarios[0], task, folder)


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("x,y,reward\n0,0,5\n1,0,1\n2,0,3\n0,1,-2\n1,1,0\n2,1,4\n", ""),
        ("Reward;Column;Row\n4;3;2\n0;2;2\n-2;1;2\n5;1;1\n1;2;1\n3;3;1\n", ""),
        ("0,1,2\n5,1,3\n-2,0,4\n", ', labels = "columns"'),
    ],
)
def test_a_reward_file_gives_the_grid_that_it_describes(tmp_path, text, more):
    (tmp_path / "own.csv").write_text(text)
    plan = plan_of(tmp_path, "own.csv", more)
    assert np.array(plan["rewards"])[plan["chart"]].tolist() == [[5, 1, 3], [-2, 0, 4]]


def test_what_is_no_grid_is_named(tmp_path):
    for shape in ((4,), (2, 2, 2)):
        np.save(tmp_path / "own.npy", np.ones(shape))
        with pytest.raises(ValueError, match="must be a grid"):
            plan_of(tmp_path, "own.npy")
    (tmp_path / "own.csv").write_text("x,y,reward\n0,0,5\n1,0,1\n0,1,3\n")
    with pytest.raises(ValueError, match="no reward for x 1, y 1"):
        plan_of(tmp_path, "own.csv")
