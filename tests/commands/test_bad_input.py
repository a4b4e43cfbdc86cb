from pathlib import Path

import pytest

from helpers import SHIPPED, write_world
from quadtool_sim.airframe import PRESETS


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["train", "--airframe", "heavy.toml"], "cannot lift itself"),
        (["train", "--airframe", "x5000"], "neither a file nor a preset (crazyflie, kppo, px4-sih, x500)"),
        (["train", "--airframe", "new\nline"], "neither a file nor a preset"),
        (["train", "--sensor", "heavy.toml"], "unknown key"),
        (["train", "--seed", "-1"], "--seed: must be from 0"),
        (["train", "--out", "heavy.toml/run"], "Not a directory"),
        (["export", "--onnx"], "nothing has been trained"),
        (["export", ".", "--onnx"], "not a run"),
        (["eval", "."], "not a bundle"),
        (["eval", SHIPPED, "--worlds", "missing"], "missing: No such file"),
        (["sitl", SHIPPED, "--world", "walled.json"], "the goal is inside obstacle 1"),
        (["eval", SHIPPED, "--suite", "swamp"], "there is no suite 'swamp'"),
        (["eval", SHIPPED, "--map", "heavy.toml"], "not a quadtool map"),
        (["explore", SHIPPED, "--bounds", 0, 0, 0, 9, 9, -3], "--bounds must be"),
        (["explore", SHIPPED, "--bounds", 10, 10, -3, 14, 14, 0], "the start is outside the bounds"),
        (["sitl", SHIPPED, "--px4", "heavy.toml"], "not an executable"),
        (["sitl", SHIPPED, "--connect", ""], "is not a URL"),
        (["sitl", "--px4", "a", "--connect", "b"], "not allowed with"),
        (["hover"], "invalid choice"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(quadtool, arguments, cause):
    Path("heavy.toml").write_text((PRESETS / "x500.toml").read_text().replace("2.064", "5"))
    write_world(Path("walled.json"), goal=[10, 9, -2])
    refused = quadtool(*arguments)
    assert refused.code == 2 and cause in refused.stderr and cause in refused.summary["error"]
    assert refused.stderr.count("\n") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["heavy.toml", "walled.json"]
