import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadtool_bridge.preflight.parameters import AUDITED, audit

FLOWN = (1, 16)
FIT = {
    "COM_OF_LOSS_T": 0.2,
    "COM_OBL_RC_ACT": 5,
    "COM_RC_OVERRIDE": 3,
    "RC_MAP_KILL_SW": 7,
    "COM_LOW_BAT_ACT": 2,
    "COM_FLTT_LOW_ACT": 1,
    "NAV_RCL_ACT": 1,
}


def wanted(values, version=FLOWN):
    return {finding.parameter: finding.wanted for finding in audit(values, version) if finding.parameter}


def test_the_defaults_are_unfit_and_named_as_defaults():
    assert wanted({}) == FIT | {"RC_MAP_KILL_SW": None}
    assert all(finding.blocks and "its default in PX4 1.16" in finding.problem for finding in audit({}, FLOWN))


def test_a_fit_vehicle_passes_in_single_precision():
    assert audit({name: float(np.float32(value)) for name, value in FIT.items()}, FLOWN) == []


@pytest.mark.parametrize(
    ("name", "returns", "trigger"),
    [
        ("COM_OBL_RC_ACT", 3, {}),
        ("COM_OBL_ACT", 2, {}),
        ("NAV_RCL_ACT", 2, {"COM_RCL_EXCEPT": 4}),
        ("NAV_DLL_ACT", 2, {}),
        ("COM_LOW_BAT_ACT", 1, {}),
        ("COM_LOW_BAT_ACT", 3, {}),
        ("COM_LOW_BAT_ACT", 5, {}),
        ("COM_FLTT_LOW_ACT", 3, {}),
        ("GF_ACTION", 3, {}),
        ("COM_FLT_TIME_MAX", 600, {}),
        ("COM_WIND_MAX_ACT", 3, {"COM_WIND_MAX": 12}),
        ("COM_POS_LOW_ACT", 3, {"COM_POS_LOW_EPH": 3}),
        ("COM_ACT_FAIL_ACT", 3, {}),
        ("COM_IMB_PROP_ACT", 1, {}),
        ("NAV_TRAFF_AVOID", 2, {}),
        ("COM_GNSSLOSS_ACT", 1, {}),
        ("COM_ARM_ODID", 3, {}),
        ("COM_PARACHUTE", 3, {}),
        ("COM_TRAFF_AVOID", 3, {}),
    ],
)
def test_every_way_to_return_blocks(name, returns, trigger):
    (finding,) = [finding for finding in audit(FIT | trigger | {name: returns}, FLOWN) if finding.blocks]
    assert finding.parameter == name
    assert "Return" in finding.problem


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("COM_OF_LOSS_T", 0.14, 0.2),
        ("COM_OF_LOSS_T", 0.21, 0.2),
        ("COM_OBL_RC_ACT", 6, 5),
        ("COM_OBL_RC_ACT", 7, 5),
        ("COM_RC_OVERRIDE", 0b101, 0b111),
        ("COM_RCL_EXCEPT", 0b111, 0b011),
        ("COM_RC_IN_MODE", 1, 3),
        ("COM_RC_IN_MODE", 4, 3),
        ("MAN_OVERRIDE_SPD", -1, 1),
        ("COM_LOW_BAT_ACT", 0, 2),
        ("CBRK_SUPPLY_CHK", 894281, 0),
        ("NAV_MIN_LTR_ALT", 10, -1),
        ("GF_ACTION", 99, 2),
        ("IMU_INTEG_RATE", 50, 200),
        ("EKF2_PREDICT_US", 20_000, 10_000),
    ],
)
def test_an_unfit_value_has_one_fix(name, value, fix):
    assert wanted(FIT | {name: value}) == {name: fix}


@pytest.mark.parametrize(("imu_hz", "fixes"), [(100, {}), (200, {}), (400, {}), (250, {"EKF2_PREDICT_US": 8000})])
def test_the_estimator_steps_in_whole_imu_samples(imu_hz, fixes):
    assert wanted(FIT | {"IMU_INTEG_RATE": imu_hz}) == fixes


def test_a_threshold_is_judged_only_where_its_action_cannot_be_chosen():
    values = FIT | {"COM_WIND_MAX": 12, "COM_POS_LOW_EPH": 3}
    assert set(wanted(values, (1, 14))) == {"COM_WIND_MAX", "COM_POS_LOW_EPH"}
    assert set(wanted(values, (1, 15))) == {"COM_POS_LOW_EPH"}
    assert set(wanted(values, (1, 16))) == {"COM_POS_LOW_ACT"}


def test_defaults_follow_the_version():
    assert set(wanted({}, (1, 17))) == set(FIT) - {"COM_FLTT_LOW_ACT"}
    assert set(wanted({}, (1, 18))) == set(FIT) - {"COM_FLTT_LOW_ACT", "COM_RC_OVERRIDE"}
    assert wanted({"MAN_OVERRIDE_SPD": 1}, None) == wanted({}, (1, 18))
    assert wanted({}, (1, 11)) == wanted({}, (1, 13)) != {}


@pytest.mark.parametrize(
    ("version", "telltale", "blocks"),
    [
        ((1, 15), {}, [True]),
        ((1, 18), {}, []),
        ((1, 19), {}, [False]),
        (None, {}, [False]),
        (None, {"COM_OBL_ACT": 1}, [True]),
    ],
)
def test_only_an_old_version_blocks(version, telltale, blocks):
    findings = audit(FIT | telltale, version)
    assert [(finding.parameter, finding.blocks) for finding in findings] == [(None, block) for block in blocks]


@given(
    st.dictionaries(st.sampled_from(AUDITED), st.integers(-1, 8) | st.integers(0, 1100) | st.floats(width=32)),
    st.none() | st.tuples(st.just(1), st.integers(11, 19)),
)
def test_writing_what_is_wanted_leaves_only_the_kill_switch(values, version):
    fixes = {name: value for name, value in wanted(values, version).items() if value is not None}
    assert all(map(math.isfinite, fixes.values()))
    written = {name: float(np.float32(value)) if isinstance(value, float) else value for name, value in fixes.items()}
    assert set(wanted(values | written, version)) <= {"RC_MAP_KILL_SW"}


def test_the_manual_names_every_parameter():
    manual = (Path(__file__).parents[2] / "docs" / "parameters.md").read_text(encoding="utf-8")
    assert [name for name in AUDITED if f"`{name}`" not in manual] == []
