import math
from contextlib import suppress

import pytest
from hypothesis import given, settings

from gazebo_files import CORNERS, collision, damaged, frame_links, link, motors, quadrotor, sdf, urdf, write
from quadtool.importing.typical import Measured
from quadtool.importing.vehicles import read_vehicle
from quadtool_bridge.errors import InputError


@pytest.fixture
def read(tmp_path):
    return lambda text, **measured: read_vehicle(write(tmp_path / "quad/model.sdf", text), Measured(**measured))[0]


def test_an_sdf_model_gives_the_figures_worked_out_by_hand(read):
    airframe = read(quadrotor())
    assert (airframe.name, airframe.mass) == ("quad", 1.5)
    assert airframe.inertia == pytest.approx((0.01 + 0.1 * 0.04, 0.012 + 0.1 * 0.04, 0.02 + 0.1 * 0.08 + 8e-5))
    rotors = {"max_thrust": 8, "torque_ratio": 0.02, "curve": 1, "lag_up": 0.02, "lag_down": 0.04, "momentum": 0.02}
    assert airframe.rotors.model_dump() == pytest.approx(rotors | {"arm": math.hypot(0.2, 0.2)}, rel=1e-4)
    assert airframe.radius == pytest.approx(airframe.rotors.arm + 0.1, rel=1e-4)
    assert airframe.drag.rotor == pytest.approx(4 * 1e-4 * 1000)


def test_inertia_is_about_the_common_centre_of_mass(read):
    plain, laden = read(quadrotor()), read(quadrotor(more=link("load", 0.5, (0, 0, 0), "0 0 -0.2")))
    reduced_mass = 1.5 * 0.5 / 2
    assert laden.mass == 2 and laden.inertia[2] == plain.inertia[2]
    assert laden.inertia[0] - plain.inertia[0] == pytest.approx(reduced_mass * 0.2**2)


@pytest.mark.parametrize("merge, rotor", [("true", "rotor_{}"), ("false", "frame::rotor_{}")])
def test_motors_drive_the_links_of_an_included_model(read, tmp_path, merge, rotor):
    write(tmp_path / "frame/v2.sdf", sdf(f"<model name='frame'>{frame_links()}</model>"))
    write(
        tmp_path / "frame/model.config",
        "<model><sdf version='1.4'>v1.sdf</sdf><sdf version='1.10'>v2.sdf</sdf></model>",
    )
    include = f"<include merge='{merge}'><uri>model://frame</uri><pose>1 2 3 0 0 0</pose></include>"
    assert read(sdf(f"<model name='quad'>{include}{motors(name=rotor)}</model>")) == read(quadrotor())


def test_a_urdf_takes_its_motors_from_pybullets_properties(read):
    airframe = read(urdf())
    assert (airframe.mass, airframe.thrust_to_weight) == pytest.approx((0.04, 2.5), rel=1e-4)
    assert (airframe.rotors.arm, airframe.rotors.torque_ratio) == pytest.approx(
        (math.hypot(0.03, 0.03), 0.02), rel=1e-4
    )
    assert airframe.inertia[0] == pytest.approx(1e-5 + 0.008 * 0.03**2)
    assert airframe.rate_lag == pytest.approx(airframe.motor_lag, rel=0.1)  # PX4's default gains would be far too high


def test_thrust_that_a_model_lacks_is_asked_for_and_never_guessed(read):
    with pytest.raises(InputError, match="--hover-throttle"):
        read(urdf(properties=""))
    assert read(urdf(properties=""), hover_throttle=0.5).thrust_to_weight == pytest.approx(4, rel=1e-4)


def test_a_measured_mass_replaces_the_models_and_a_wrong_wheelbase_is_refused(read):
    airframe = read(quadrotor(), mass=1.8)
    assert (airframe.mass, airframe.rotors.max_thrust, airframe.inertia[0]) == pytest.approx((1.8, 8, 0.014 * 1.2))
    with pytest.raises(InputError, match=r"its wheelbase is 0\.566 m"):
        read(quadrotor(), wheelbase=0.4)


def test_a_mesh_never_makes_the_vehicle_seem_smaller(read):
    meshed = quadrotor(more=link("shell", 0, (0, 0, 0), more=collision("<mesh><uri>shell.dae</uri></mesh>")))
    assert read(meshed).radius > read(quadrotor()).radius


def test_a_file_as_windows_saves_it_reads_the_same(read):
    assert read("\ufeff\r\n" + quadrotor().replace("\n", "\r\n\r\n").replace("0 0 0", "0.0\t0  0")) == read(quadrotor())


@pytest.mark.parametrize(
    "text, cause",
    [
        (quadrotor([*CORNERS, (0, 0.3, "cw"), (0, -0.3, "ccw")]), "a hexacopter"),
        (quadrotor([(0.2, 0, "cw"), (-0.2, 0, "cw"), (0, 0.2, "ccw"), (0, -0.2, "ccw")]), r"a \+ layout"),
        (quadrotor([(x, y, "cw") for x, y, _ in CORNERS]), "turn the same way"),
        (quadrotor([(2 * x, y, turning) for x, y, turning in CORNERS]), "span 0.8 by 0.4 m"),
        (quadrotor(more=link("load", 0.5, (0, 0, 0), "0.3 0 0")), "off centre"),
        (quadrotor(more="<plugin name='wing' filename='gz-sim-lift-drag-system'/>"), "has wings"),
        (quadrotor(more="<link name='bare'/>"), "line 13: link 'bare' has no <inertial>"),
        (quadrotor(more="<include><uri>model://gimbal</uri></include>"), "cannot find 'model://gimbal'"),
        (quadrotor(more="<include><uri>model://quad</uri></include>"), "includes itself"),
        (quadrotor().replace(">1.4<", ">1,4<"), "line 4: mass must be a number"),
        (quadrotor().replace(">1.4<", ">14<"), "cannot lift itself"),
        (quadrotor()[:-20], "not valid XML"),
        (sdf("<world name='w'/>"), "holds a world"),
        (urdf("<xacro:property name='a' value='1'/>"), "expand the file"),
        (urdf("<link name='loose'/>"), "one tree"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_flown_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"model\.sdf: .*{cause}"):
        read(text)


@settings(max_examples=300)
@given(text=damaged(quadrotor()) | damaged(urdf()))
def test_a_damaged_model_is_refused_or_can_fly(tmp_path_factory, text):
    with suppress(InputError):
        airframe, _ = read_vehicle(write(tmp_path_factory.getbasetemp() / "damaged.sdf", text))
        assert airframe.thrust_to_weight > 1 and math.isfinite(airframe.rate_lag)
