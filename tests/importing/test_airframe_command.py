from pathlib import Path

import pytest

from gazebo_files import quadrotor, write
from quadtool.importing.vehicles import read_vehicle
from quadtool.training.request import Request
from quadtool.training.run import Run
from quadtool_sim.airframe import load_airframe
from quadtool_sim.vehicle.fleet import Fleet

RULER = "--mass", 2.064, "--wheelbase", 0.492, "--hover-throttle", 0.77


def test_a_model_is_written_as_the_airframe_that_train_would_take(quadtool):
    model = write(Path("MODEL.SDF"), quadrotor())
    written = quadtool("airframe", model, "--out", "quad.toml")
    assert (written.code, written.summary["mass"]) == (0, 1.5)
    trained = quadtool("train", "controller", "--airframe", model, "--budget", 0.01)
    assert (
        Run.open(Path(trained.summary["run"])).record.airframe == load_airframe("quad.toml") == read_vehicle(model)[0]
    )
    assert "Assumed" in trained.stderr and "# Assumed" in Path("quad.toml").read_text()


def test_three_measurements_give_ranges_that_take_in_the_real_x500(quadtool):
    assert quadtool("airframe", *RULER, "--out", "mine.toml").code == 0
    guess, real = load_airframe("mine.toml"), load_airframe("x500")
    assert guess.max_thrust == pytest.approx(real.max_thrust, rel=0.01) and guess.radius >= real.radius
    ranges = guess.randomisation
    for (low, high), factor in (
        (ranges.inertia, real.rate_lag / guess.rate_lag),
        (ranges.motor_lag, real.motor_lag / guess.motor_lag),
        (ranges.drag, real.hover_drag / guess.hover_drag),
    ):
        assert low < factor < high


@pytest.mark.parametrize("mass, wheelbase, hover", [(0.03, 0.07, 0.65), (0.6, 0.22, 0.2), (10, 1.1, 0.8)])
def test_a_measured_vehicle_hovers_at_its_throttle(quadtool, mass, wheelbase, hover):
    quadtool("airframe", "--mass", mass, "--wheelbase", wheelbase, "--hover-throttle", hover, "--out", "mine.toml")
    assert Fleet(load_airframe("mine.toml"), 1).hover_throttle == pytest.approx(hover, rel=1e-3)


def test_gains_are_px4s_times_k_and_absent_ones_are_named(quadtool):
    write(Path("px4.params"), "1\t1\tMC_ROLLRATE_P\t0.100000001490\t9\nMC_ROLLRATE_K 2\nMC_YAWRATE_FF 0.1\n")
    notes = " ".join(quadtool("airframe", "x500", "--params", "px4.params", "--out", "mine.toml").summary["notes"])
    loop = load_airframe("mine.toml").rate_loop
    assert (loop.p, loop.i, loop.d) == ((0.2, 0.15, 0.2), (0.4, 0.2, 0.1), (0.006, 0.003, 0))
    assert "MC_PITCHRATE_P" in notes and "MC_YAWRATE_FF" in notes and "MC_ROLLRATE_P" not in notes


def test_a_hover_throttle_that_px4_has_straightened_is_a_share_of_thrust(quadtool):
    write(Path("px4.params"), "THR_MDL_FAC 1\n")
    written = quadtool("airframe", *RULER[:-1], 0.4, "--params", "px4.params", "--out", "mine.toml")
    assert written.summary["thrust_to_weight"] == pytest.approx(2.5, rel=1e-3)


def test_a_name_from_a_file_stays_text(quadtool):
    write(Path("model.sdf"), quadrotor().replace("'quad'", "'../&#10;mass = 9 \"'"))
    assert quadtool("airframe", "model.sdf", "--out", "mine.toml").summary["name"] == "mass - 9"
    assert load_airframe("mine.toml").mass == 1.5


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--mass", 2], "--wheelbase, --hover-throttle missing"),
        ([*RULER[:-1], 0.93], "too little thrust"),
        ([*RULER, "--params", "six.params"], "six.params: CA_ROTOR_COUNT is 6"),
        ([*RULER, "--params", "off.params"], "off.params: MC_ROLLRATE_P is 0"),
        ([*RULER, "--out", "six.params"], "will not be overwritten"),
        (["missing.sdf"], "missing.sdf: No such file"),
    ],
)
def test_bad_input_writes_nothing(quadtool, arguments, cause):
    files = {
        write(Path(name), text): text
        for name, text in (("six.params", "CA_ROTOR_COUNT 6"), ("off.params", "MC_ROLLRATE_P 0"))
    }
    refused = quadtool("airframe", "--out", "mine.toml", *arguments)
    assert refused.code == 2 and cause in refused.stderr
    assert {path: path.read_text() for path in Path().iterdir()} == files


def test_a_planner_is_refused_for_a_vehicle_too_wide_for_it_however_it_is_asked_for(quadtool):
    quadtool("airframe", "--mass", 40, "--wheelbase", 2, "--hover-throttle", 0.6, "--out", "wide.toml")
    assert "a radius of up to" in quadtool("train", "--airframe", "wide.toml").stderr and not Path("runs").exists()
    Path("run").mkdir()
    request = Request("controller", load_airframe("wide.toml"))
    request.apply_to(Run(Path("run"), request.new_record()))
    assert "a radius of up to" in quadtool("train", "planner", "--out", "run").stderr
