"""What PX4's parameters must be for a flight on body rates among obstacles. docs/parameters.md gives the reasons."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

from quadtool_bridge.preflight.finding import Finding

Version = tuple[int, int]

OLDEST_KNOWN: Version = (1, 13)
OLDEST_FLYABLE: Version = (1, 16)  # the first whose every board streams CURRENT_MODE
NEWEST_KNOWN: Version = (1, 18)

ESTIMATOR_HZ = 100
USUAL_IMU_HZ = 200


class Settings(dict[str, float]):
    external = False  # whether the position is from odometry


class Action(Enum):
    """What a failsafe can do. Each parameter numbers these in its own way."""

    NOTHING = "do nothing"
    WARN = "only warn"
    HOLD = "hold"
    LAND = "land"
    STICKS = "follow the sticks, wherever they are, or sink if there is no radio"
    RETURN = "select Return, which flies blind through obstacles"
    STOP_MOTORS = "stop the motors in the air"


NOTHING, WARN, HOLD, LAND, STICKS, RETURN, STOP_MOTORS = Action
STAYS_PUT = (NOTHING, WARN, HOLD, LAND)


@dataclass(frozen=True)
class Objection:
    harm: str
    fix: str  # what follows "set NAME to"
    wanted: float | None


Check = Callable[[float, Settings], Objection | None]


@dataclass(frozen=True)
class Rule:
    parameter: str
    defaults: Mapping[Version, float | None]  # each holds from its version on; None once the parameter is gone
    check: Check
    applies: Callable[[Settings], bool] = lambda settings: True
    blocks: bool = True

    def default(self, version: Version) -> float | None:
        changes = [since for since in self.defaults if since <= max(version, OLDEST_KNOWN)]
        return self.defaults[max(changes)] if changes else None


def _require(met: Callable[[float], bool], wanted: float, harm: str) -> Check:
    return lambda value, _: None if met(value) else Objection(harm, f"{wanted:g}", wanted)


def _off(harm: str) -> Check:
    return _require(lambda value: value <= 0, -1, harm)


def _bits(mask: int, *, on: bool, harm: str) -> Check:
    def check(value: float, _: Settings) -> Objection | None:
        bits = int(value) if math.isfinite(value) else 0
        wanted = bits | mask if on else bits & ~mask
        return None if value == wanted else Objection(harm, str(wanted), wanted)

    return check


def _failsafe(event: str, actions: Mapping[float, Action], wanted: int, safe: tuple[Action, ...] = STAYS_PUT) -> Check:
    def check(value: float, settings: Settings) -> Objection | None:
        action, fix = actions.get(value), wanted
        if action in safe and not (settings.external and action == HOLD):
            return None
        if settings.external and actions[wanted] == HOLD:
            fix = next(int(number) for number, other in actions.items() if other == LAND)
        outcome = f"PX4 would {action.value}" if action else "PX4's response is not one that quadtool knows"
        outcome = "PX4 would try Hold, which needs a global position" if action == HOLD and action in safe else outcome
        return Objection(f"{event}, {outcome}", f"{fix} ({actions[fix].value})", fix)

    return check


def _offboard_timeout(seconds: float, _: Settings) -> Objection | None:
    if 0.15 <= seconds <= 0.2:
        return None
    if seconds < 0.15:
        return Objection("PX4 would leave Offboard over a stall that the runtime can ride out", "0.2", 0.2)
    return Objection(
        "if this computer stops, PX4 would fly its last rates and thrust for that many seconds", "0.2", 0.2
    )


def _estimator_period(period_us: float, settings: Settings) -> Objection | None:
    imu_hz = settings["IMU_INTEG_RATE"]
    if not ESTIMATOR_HZ <= imu_hz <= 1000:
        imu_hz = USUAL_IMU_HZ  # as its own rule asks
    # A step takes the nearest whole number of IMU samples. Near a half, the IMU's clock decides: assume the worse.
    samples = max(1.0, (period_us * 1e-6 * imu_hz + 0.55) // 1) if math.isfinite(period_us) else math.inf
    if imu_hz / samples >= 0.95 * ESTIMATOR_HZ:
        return None
    wanted = round(imu_hz // ESTIMATOR_HZ * 1e6 / imu_hz)
    harm = f"with the IMU at {imu_hz:g} Hz, ODOMETRY could come at {imu_hz / samples:.0f} Hz; {ESTIMATOR_HZ} are needed"
    return Objection(harm, str(wanted), wanted)


def _kill_switch(channel: float, _: Settings) -> Objection | None:
    if 1 <= channel <= 18:
        return None
    return Objection("the pilot would have no switch that stops the motors", "the radio channel of a free switch", None)


_LINK_LOSS: Mapping[float, Action] = {0: NOTHING, 1: HOLD, 2: RETURN, 3: LAND, 5: STOP_MOTORS, 6: STOP_MOTORS}
_OVER_LIMIT: Mapping[float, Action] = {0: NOTHING, 1: WARN, 2: HOLD, 3: RETURN, 4: STOP_MOTORS, 5: LAND}
_DEVICE_LOSS: Mapping[float, Action] = {0: NOTHING, 1: WARN, 2: WARN, 3: RETURN, 4: LAND, 5: STOP_MOTORS}
_BAD_OVERRIDE = "the sticks would take over too late, never, or by their own noise"
_CLIMBS_BLIND = "Hold would first climb to that height, blind"


def _external(parameter: str, default: float, check: Check) -> Rule:
    return Rule(parameter, {OLDEST_KNOWN: default}, check, lambda settings: settings.external)


def _equal(wanted: float, harm: str) -> Check:
    return _require(lambda value: value == wanted, wanted, harm)


_MISPLACED = "the odometry must be of the vehicle's centre, to within 0.3 m"
_UNSEEN = "if this port leads to the companion or to the ground station, the pilot would not see the runtime's status"

RULES = (
    # Losing this computer
    Rule("COM_OF_LOSS_T", {(1, 13): 1}, _offboard_timeout),
    Rule(
        "COM_OBL_RC_ACT",
        {(1, 13): 0},
        _failsafe(
            "if setpoints stop",
            {-1: NOTHING, 0: STICKS, 1: STICKS, 2: STICKS, 3: RETURN, 4: LAND, 5: HOLD, 6: STOP_MOTORS, 7: STOP_MOTORS},
            wanted=5,
            safe=(HOLD, LAND),
        ),
    ),
    Rule(
        "COM_OBL_ACT",
        {(1, 13): 0, (1, 14): None},
        _failsafe(
            "if setpoints stop while there is no radio",
            {-1: NOTHING, 0: LAND, 1: HOLD, 2: RETURN, 3: STOP_MOTORS, 4: STOP_MOTORS},
            wanted=1,
            safe=(HOLD, LAND),
        ),
    ),
    Rule("NAV_MIN_LTR_ALT", {(1, 14): -1}, _off(_CLIMBS_BLIND)),
    Rule("MIS_LTRMIN_ALT", {(1, 13): -1, (1, 14): None}, _off(_CLIMBS_BLIND)),
    # The control loop
    Rule("MAV_FWDEXTSP", {(1, 13): 1}, _equal(1, "PX4 would drop every setpoint")),
    Rule(
        "IMU_INTEG_RATE",
        {(1, 13): USUAL_IMU_HZ},
        _require(
            lambda hz: ESTIMATOR_HZ <= hz <= 1000,
            USUAL_IMU_HZ,
            f"the estimator needs {ESTIMATOR_HZ} to 1000 IMU samples a second (a change takes a reboot)",
        ),
    ),
    Rule("EKF2_PREDICT_US", {(1, 13): 10_000}, _estimator_period),
    # The pilot
    Rule(
        "COM_RC_IN_MODE",
        {(1, 13): 3},
        _require(lambda mode: mode in (0, 2, 3, 5, 6, 7, 8), 3, "PX4 would ignore the radio's sticks and kill switch"),
    ),
    Rule(
        "COM_RC_OVERRIDE",
        {(1, 13): 1, (1, 18): None},
        _bits(0b11, on=True, harm="the sticks would not take over from both Offboard and Hold"),
    ),
    Rule("COM_RC_STICK_OV", {(1, 13): 30, (1, 18): None}, _require(lambda share: 5 <= share <= 80, 30, _BAD_OVERRIDE)),
    Rule(
        "MAN_OVERRIDE_SPD",
        {(1, 18): 1},
        _require(lambda speed: 0.05 <= speed <= 2, 1, _BAD_OVERRIDE),
    ),
    Rule("RC_MAP_KILL_SW", {(1, 13): 0}, _kill_switch),
    Rule(
        "COM_RCL_EXCEPT",
        {(1, 13): 0},
        _bits(0b100, on=False, harm="if the radio is lost, the flight would go on with no pilot and no kill switch"),
        blocks=False,
    ),
    Rule(
        "COM_FAIL_ACT_T",
        {(1, 14): 5},
        _require(
            lambda seconds: seconds > 0.1, 5, "the sticks would not take over from a failsafe; only a switch would"
        ),
        blocks=False,
    ),
    *(Rule(f"MAV_{port}_FORWARD", {}, _equal(1, _UNSEEN), blocks=False) for port in (0, 1)),
    # External odometry
    _external(
        "EKF2_EV_CTRL",
        0,
        _equal(0b1011, "PX4 must fuse the odometry's position, height and heading; it has no velocity"),
    ),
    _external("EKF2_HGT_REF", 1, _equal(3, "the height would drift with the barometer (a change takes a reboot)")),
    _external("EKF2_GPS_CTRL", 7, _equal(0, "a stray GPS fix would pull the estimate out of the odometry's frame")),
    _external(
        "EKF2_MAG_TYPE", 0, _equal(5, "the compass would fight the odometry's heading (a change takes a reboot)")
    ),
    _external("EKF2_BARO_CTRL", 1, _equal(1, "if the odometry is lost, PX4 would have no height to land by")),
    _external("EKF2_EV_DELAY", 0, _require(lambda ms: 0 <= ms <= 20, 0, "the runtime already makes up for the delay")),
    _external("EKF2_EV_QMIN", 0, _equal(0, "the odometry carries no quality, so PX4 would drop all of it")),
    _external("EKF2_EVP_NOISE", 0.1, _require(lambda m: 0.01 <= m <= 0.3, 0.1, "the estimate would jitter or lag")),
    _external("EKF2_EVA_NOISE", 0.1, _require(lambda rad: 0.01 <= rad <= 0.3, 0.1, "the heading would jitter or lag")),
    *(_external(f"EKF2_EV_POS_{axis}", 0, _require(lambda m: abs(m) <= 0.3, 0, _MISPLACED)) for axis in "XYZ"),
    _external("COM_ARM_WO_GPS", 1, _require(lambda allowed: allowed > 0, 1, "PX4 would not arm")),
    # The battery
    Rule(
        "COM_LOW_BAT_ACT",
        {(1, 13): 0},
        _failsafe("on a low battery", {0: WARN, 1: RETURN, 2: LAND, 3: RETURN, 5: RETURN}, wanted=2, safe=(LAND,)),
    ),
    Rule(
        "BAT_CRIT_THR",
        {(1, 13): 0.07},
        _require(lambda share: share >= 0.05, 0.07, "PX4 would start to land with too little charge to finish"),
    ),
    Rule(
        "CBRK_SUPPLY_CHK",
        {(1, 13): 0},
        _require(lambda key: key != 894281, 0, "every battery failsafe is off, so a low battery would end in a fall"),
    ),
    Rule(
        "COM_FLTT_LOW_ACT",
        {(1, 15): 3, (1, 17): 0, (1, 18): None},
        _failsafe("when the battery would only just last the way home", {0: NOTHING, 1: WARN, 3: RETURN}, wanted=1),
    ),
    # The other failsafes that can select Return. An exception for Offboard excuses none: we hand over to Hold.
    Rule(
        "NAV_RCL_ACT",
        {(1, 13): 2},
        _failsafe("if the radio is lost", {**_LINK_LOSS, 7: NOTHING}, wanted=1, safe=(HOLD, LAND)),
    ),
    Rule("NAV_DLL_ACT", {(1, 13): 0}, _failsafe("if the ground station is lost", _LINK_LOSS, wanted=1)),
    Rule("GF_ACTION", {(1, 13): 2}, _failsafe("at the geofence", _OVER_LIMIT, wanted=2)),
    Rule("COM_FLT_TIME_MAX", {(1, 13): -1}, _off(f"after that many seconds, PX4 would {RETURN.value}")),
    Rule(
        "COM_WIND_MAX",
        {(1, 13): -1},
        _off(f"in a stronger wind, PX4 would {RETURN.value}"),
        applies=lambda settings: "COM_WIND_MAX_ACT" not in settings,
    ),
    Rule(
        "COM_WIND_MAX_ACT",
        {(1, 15): 0},
        _failsafe("in a wind above COM_WIND_MAX", _OVER_LIMIT, wanted=5),
        applies=lambda settings: settings["COM_WIND_MAX"] > 0,
    ),
    Rule(
        "COM_POS_LOW_EPH",
        {(1, 14): -1},
        _off(f"in Hold with a less certain position, PX4 would {RETURN.value}"),
        applies=lambda settings: "COM_POS_LOW_ACT" not in settings,
    ),
    Rule(
        "COM_POS_LOW_ACT",
        {(1, 16): 3},
        _failsafe("in Hold with a position less certain than COM_POS_LOW_EPH", _OVER_LIMIT, wanted=5),
        applies=lambda settings: settings.get("COM_POS_LOW_EPH", -1) > 0,
    ),
    Rule(
        "COM_ACT_FAIL_ACT",
        {(1, 13): 0},
        _failsafe("if a motor fails", {0: WARN, 1: HOLD, 2: LAND, 3: RETURN, 4: STOP_MOTORS}, wanted=2),
    ),
    Rule(
        "COM_IMB_PROP_ACT",
        {(1, 13): 0, (1, 18): None},
        _failsafe("if a propeller is out of balance", {-1: NOTHING, 0: WARN, 1: RETURN, 2: LAND}, wanted=2),
    ),
    Rule(
        "NAV_TRAFF_AVOID",
        {(1, 13): 1},
        _failsafe("near other aircraft", {0: NOTHING, 1: WARN, 2: RETURN, 3: LAND, 4: HOLD}, wanted=4),
    ),
    Rule(
        "COM_GNSSLOSS_ACT",
        {(1, 18): 0},
        _failsafe("if a GNSS receiver fails", {0: WARN, 1: RETURN, 2: LAND, 3: STOP_MOTORS}, wanted=2),
    ),
    # These two are older, but only checked arming.
    Rule("COM_ARM_ODID", {(1, 18): 0}, _failsafe("if Remote ID fails", _DEVICE_LOSS, wanted=4)),
    Rule("COM_PARACHUTE", {(1, 18): 0}, _failsafe("if the parachute is unhealthy", _DEVICE_LOSS, wanted=4)),
    Rule("COM_TRAFF_AVOID", {(1, 19): 0}, _failsafe("if the traffic receiver is lost", _DEVICE_LOSS, wanted=4)),
)

AUDITED = tuple(rule.parameter for rule in RULES)


def audit(values: Mapping[str, float], version: Version | None, external: bool = False) -> list[Finding]:
    """A parameter that is given is judged whatever the version, since development builds fall between releases."""
    assumed = version or _likely_version(values)
    settings = Settings({rule.parameter: default for rule in RULES if (default := rule.default(assumed)) is not None})
    settings.external = external
    # PX4 stores 0.2 as 0.200000003.
    settings |= {name: round(values[name], 6) for name in AUDITED if name in values}
    findings = _version_findings(assumed, stated=version is not None)
    for rule in RULES:
        name = rule.parameter
        if name in settings and rule.applies(settings) and (objection := rule.check(settings[name], settings)):
            state = "is" if name in values else f"is not given, and its default in PX4 {_dotted(assumed)} is"
            problem = f"{name} {state} {settings[name]:g}: {objection.harm}"
            findings.append(Finding(problem, f"set {name} to {objection.fix}", name, objection.wanted, rule.blocks))
    return findings


def _likely_version(values: Mapping[str, float]) -> Version:
    if "MAN_OVERRIDE_SPD" in values:
        return (1, 18)
    return (1, 13) if "COM_OBL_ACT" in values else OLDEST_FLYABLE


def _version_findings(version: Version, *, stated: bool) -> list[Finding]:
    if version < OLDEST_FLYABLE:
        which = _dotted(version) if stated else f"{_dotted(version)} or older, to judge by its parameters,"
        problem = f"PX4 {which} cannot be relied on to send CURRENT_MODE, which shows whether the pilot chose Offboard"
        return [Finding(problem, f"install PX4 {_dotted(OLDEST_FLYABLE)} or newer")]
    if not stated:
        problem = f"the PX4 version is unknown, so the parameters are judged as those of {_dotted(version)}"
        return [Finding(problem, f"check that the vehicle runs PX4 {_dotted(OLDEST_FLYABLE)} or newer", blocks=False)]
    if version > NEWEST_KNOWN:
        problem = (
            f"PX4 {_dotted(version)} is newer than {_dotted(NEWEST_KNOWN)}, and may have failsafes not audited here"
        )
        return [Finding(problem, "check in its release notes that no new failsafe selects Return", blocks=False)]
    return []


def _dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
