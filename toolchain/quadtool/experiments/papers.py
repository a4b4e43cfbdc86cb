"""The tables of the HRL-SAC and KPPO papers: their cases, their budgets, and what was published beside each."""

import math
from typing import Any

from quadtool.experiments import summary as s
from quadtool.experiments.campaign import Case
from quadtool.experiments.table import Claim, Row, Table
from quadtool.training.names import Subject
from quadtool.training.subjects import settings_for
from quadtool_sim.airframe import load_airframe

PLANNER_BUDGET = 0.6  # of `train planner`'s
SINGLE_LAYER_BUDGET = 6.0  # of a planner's: as many seconds of flight as a planner and its controller get together
SLOW_RATES_BUDGET = 4.0  # of a controller's, for the paper's learning rates, which are far below the tuned ones
FLIGHTS = 96  # through cities, for each planner

NAMES = {
    "sac": "SAC",
    "sac-v": "SAC with V",
    "ddpg": "DDPG",
    "ppo": "PPO",
    "ppo-kl": "PPO, adaptive KL",
    "kppo": "KPPO",
}
PRINTED = "as printed"


def _controller(**options: Any) -> Case:
    return Case("controller", options)


def _planner(budget: float = 1.0, under: dict[str, Any] | None = None, **options: Any) -> Case:
    trained = {} if options.get("algo") == "mpc" else {"budget": round(budget * PLANNER_BUDGET, 4)}
    underneath = {f"controller.{name}": value for name, value in (under or {}).items()}
    return Case("planner", {"suite": "city", "flights": FLIGHTS} | trained | options | underneath)


def _controllers() -> Table:
    published = {
        ("sac", 80): "0.081, 0.074, 0.115; 2,000",
        ("sac", 100): "0.069, 0.079, 0.107; 2,500",
        ("sac", 150): "0.067, 0.071, 0.105; 3,000",
        ("ddpg", 100): "0.094, 0.095, 0.123; 2,000",
    }
    rows = [
        Row(f"{name}, {hz} Hz", _controller(algo=algo, control_hz=hz), published.get((algo, hz), ""))
        for algo, name in NAMES.items()
        for hz in (80, 100, 150)
    ]
    rows += [
        Row(f"{NAMES[algo]} {PRINTED}, {hz} Hz", _controller(algo=algo, control_hz=hz, recipe="paper"), figures)
        for (algo, hz), figures in published.items()
    ]
    claims = [
        Claim(f"{text}{tail}", column, better.format(form), [label.format(form) for label in others])
        for form, tail, column in (("", ", in wind", s.HOVER), (f" {PRINTED}", f", {PRINTED}", s.FINAL_ERROR))
        for text, better, others in (
            ("SAC is more precise than DDPG", "SAC{}, 100 Hz", ["DDPG{}, 100 Hz"]),
            ("150 Hz is more precise than 80 Hz", "SAC{}, 150 Hz", ["SAC{}, 80 Hz"]),
        )
    ]
    note = (
        "The errors are the largest 10 s after 64 steps of 1 m, nominal and noise-free. "
        "Near 0.005 mm they are the rounding of float32. The other checks are those of the controller's gate."
    )
    columns = [*s.AXES, s.HOVER, s.STEP_TIME, s.PASSED, s.STEPS, s.EPISODES, s.SECONDS]
    heading = "Published errors, mm; steps"
    return Table(
        "controllers", "1. The controller by learner and rate", columns, s.FINAL_ERROR, rows, note, heading, claims
    )


_FLOWN = [s.SUCCESS, s.AVOIDANCE, s.PATH]
_FLOWN_HEADING = "Published success; avoidance; length"


def _planners() -> Table:
    published = {
        ("sac", 10): "100 %; 95.1 %; 1,401",
        ("sac", 20): "100 %; 95.8 %; 1,485",
        ("ddpg", 10): "96.5 %; 74.4 %; 1,487",
    }
    rows = [
        Row(f"{NAMES[algo]}, {hz} Hz", _planner(algo=algo, plan_hz=hz), published.get((algo, hz), ""))
        for algo in ("sac", "ddpg", "ppo", "kppo")
        for hz in (10, 20)
    ]
    rows += [
        Row("SAC, 10 Hz, two thirds as long", _planner(2 / 3), "98.3 %; 87.5 %; 1,456"),
        Row(f"SAC {PRINTED}, 10 Hz", _planner(1 / PLANNER_BUDGET, recipe="paper"), published["sac", 10]),
    ]
    claims = [
        Claim("SAC succeeds more often than DDPG", s.SUCCESS, "SAC, 10 Hz", ["DDPG, 10 Hz"]),
        Claim("SAC collides less than DDPG", s.AVOIDANCE, "SAC, 10 Hz", ["DDPG, 10 Hz"]),
        Claim("10 Hz gives shorter paths than 20 Hz", s.PATH, "SAC, 10 Hz", ["SAC, 20 Hz"]),
        Claim("Longer training collides less", s.AVOIDANCE, "SAC, 10 Hz", ["SAC, 10 Hz, two thirds as long"]),
    ]
    columns, note = [*_FLOWN, s.STEPS, s.EPISODES, s.SECONDS], "All fly over a SAC controller of their own recipe."
    return Table(
        "planners", "2. The planner by learner and rate", columns, s.SUCCESS, rows, note, _FLOWN_HEADING, claims
    )


def _precision() -> Table:
    rows = [
        Row("Coarse", _planner(under={"centred": False, "budget": 0.15}), "0.12 mm; 82.1 %; 16,700"),
        Row("Middling", _planner(under={"centred": False}), "0.09 mm; 94.5 %; 10,000"),
        Row("Fine", _planner(), "0.07 mm; 97.7 %; 8,200"),
    ]
    claims = [
        Claim("A more precise controller raises the planner's success", s.SUCCESS, "Fine", ["Coarse"]),
        Claim("It also makes the planner converge sooner", s.EPISODES, "Fine", ["Coarse"]),
    ]
    note = (
        "The fine controller is the default. The middling one does not have its output at equilibrium subtracted, "
        "and the coarse one also trains for 0.15 as long."
    )
    title, heading = "3. The controller's precision and the planner's success", "Published error; success; episodes"
    columns = [s.CONTROLLER_ERROR, *_FLOWN, s.EPISODES]
    return Table("precision", title, columns, s.SUCCESS, rows, note, heading, claims, over_any_controller=True)


def _of_width(subject: Subject, width: int) -> dict[str, Any]:
    default = settings_for(subject, load_airframe("x500"))
    share = math.sqrt(default.actor_layers[0] / width)
    rates = {"actor_rate": round(share * default.actor_rate, 5), "critic_rate": round(share * default.critic_rate, 5)}
    return {"actor_layers": [width, width], "critic_layers": [width, width]} | rates


def _sensitivity(subject: Subject) -> Table:
    controls = subject == "controller"
    case, judge = (_controller, s.HOVER) if controls else (_planner, s.SUCCESS)
    longer: dict[str, Any] = {"budget": SLOW_RATES_BUDGET} if controls else {}
    cases = {f"Width {n}": case(**_of_width(subject, n)) for n in (64, 128, 256, 512)}
    cases |= {f"Rate {rate:g}": case(actor_rate=rate, critic_rate=rate, **longer) for rate in (1e-4, 3e-4, 1e-3)}
    published = {"Width 256": "best balance" + ": 0.067 mm" * controls, "Rate 0.0003": "converges soonest"}
    claims = [
        Claim("A width of 256 does better than 64", judge, "Width 256", ["Width 64"]),
        Claim("A rate of 0.0003 converges soonest", s.STEPS_TO_CONVERGE, "Rate 0.0003", ["Rate 0.0001", "Rate 0.001"]),
    ]
    if controls:
        cases |= {f"k₁ = {k:g}": case(distance_weight=k) for k in (0.5, 1.0, 2.0, 3.0)}
        published["k₁ = 1"] = "best from 0.8 to 1.5"
        claims.append(Claim("k₁ = 1 is the most precise", judge, "k₁ = 1", ["k₁ = 0.5", "k₁ = 2", "k₁ = 3"]))
        number, columns = "4a", [s.FINAL_ERROR, s.HOVER, s.STEP_TIME, s.PASSED]
        note = "k₁ scales the cost of distance, with the default at 1."
    else:
        cases |= {f"k = {k:g}": case(progress_weight=round(k / 0.1, 6)) for k in (0.02, 0.05, 0.1, 0.2)}
        published["k = 0.1"] = "best balance: 1,401; 95.1 %"
        claims.append(Claim("k = 0.1 gives shorter paths than 0.02", s.PATH, "k = 0.1", ["k = 0.02"]))
        claims.append(Claim("It collides less than 0.2", s.AVOIDANCE, "k = 0.1", ["k = 0.2"]))
        number, columns = "4b", [*_FLOWN, s.FLIGHT_TIME]
        note = "k scales the reward for progress, with the default at 0.1."
    note += " The widths are of two layers, with the tuned rates scaled by 1 / √width. All else is the default SAC."
    rows = [Row(label, each, published.get(label, "")) for label, each in cases.items()]
    title, columns = f"{number}. The {subject}'s sensitivity", [*columns, s.EPISODES, s.STEPS_TO_CONVERGE, s.SECONDS]
    return Table(f"{subject}-sensitivity", title, columns, judge, rows, note, "Published", claims)


def _methods() -> Table:
    single = _planner(SINGLE_LAYER_BUDGET, algo="ppo", single_layer=True, plan_hz=30)
    rows = [
        Row("A* + MPC", _planner(algo="mpc"), "85.3 %; 82.1 %; 1,523"),
        Row("Single-layer PPO", single, "78.6 %; 71.3 %; 1,587; about 29,000"),
        Row("HRL-DDPG", _planner(algo="ddpg", under={"algo": "ddpg"}), "91.2 %; 83.5 %; 1,468; 2,400 + 9,800"),
        Row("HRL-SAC", _planner(), "97.7 %; 91.8 %; 1,401; 1,500 + 8,200"),
    ]
    merits = {
        "succeeds more often than": s.SUCCESS,
        "collides less than": s.AVOIDANCE,
        "has shorter paths than": s.PATH,
        "converges sooner than": s.EPISODES_IN_ALL,
    }
    claims = [
        Claim(f"HRL-SAC {text} {row.label}", column, "HRL-SAC", [row.label])
        for row in rows[:-1]
        for text, column in merits.items()
        if column != s.EPISODES_IN_ALL or row != rows[0]
    ]
    columns = [*_FLOWN, s.FLIGHT_TIME, s.EPISODES_IN_ALL, s.SECONDS]
    return Table("methods", "5. Four methods", columns, s.SUCCESS, rows, "", _FLOWN_HEADING + "; episodes", claims)


_KPPO_TABLE: dict[Subject, dict[str, str]] = {
    "track": {"kppo": "−479; 220", "ppo-kl": "−482; 219", "ddpg": "−498; 9"},
    "hover": {"kppo": "−91; 1,765", "ppo-kl": "−256; 686", "ddpg": "−320; 28"},
    "height": {"kppo": "−1,322; 4,032", "ppo-kl": "−3,473; 11", "ddpg": "−364; 1"},
    "speed": {"kppo": "8,880; 11,846", "ppo-kl": "3,242; 8,519", "ddpg": "1,504; 3,671"},
    "multi-target": {"kppo": "−3,543; 12", "ppo-kl": "−3,578; 144", "ddpg": "−432; 7"},
}
_ABLATIONS = {"KPPO without KL": {"kl_weight": 0.0}, "KPPO without L2": {"l2": 0.0}}


def _exercise(subject: Subject, letter: str) -> Table:
    published = _KPPO_TABLE[subject]
    rows = [Row(NAMES[algo], Case(subject, {"algo": algo})) for algo in ("kppo", "ppo", "ppo-kl", "ddpg", "sac")]
    rows[1:1] = [Row(label, Case(subject, {"algo": "kppo"} | change)) for label, change in _ABLATIONS.items()]
    rows += [
        Row(f"{NAMES[algo]}, {PRINTED}", Case(subject, {"algo": algo, "recipe": "paper"}), figures)
        for algo, figures in published.items()
    ]
    printed = [row.label for row in rows[-3:]]
    claims = [
        Claim("KPPO converges sooner than PPO", s.STEPS_TO_CONVERGE, "KPPO", [NAMES["ppo"], NAMES["ppo-kl"]]),
        Claim("Its KL penalty makes it converge sooner", s.STEPS_TO_CONVERGE, "KPPO", ["KPPO without KL"]),
        Claim("Its L2 term does", s.STEPS_TO_CONVERGE, "KPPO", ["KPPO without L2"]),
        Claim("KPPO solves it more often than DDPG", s.SUCCESS, "KPPO", ["DDPG"]),
        Claim(f"KPPO earns more than PPO, {PRINTED}", s.RETURN, printed[0], printed[1:2]),
    ]
    note = "Returns are of all training episodes. They rank only printed rows: a tuned episode ends once solved."
    columns = [s.SUCCESS, s.RETURN, s.RETURN_DEVIATION, s.STEPS, s.EPISODES, s.STEPS_TO_CONVERGE, s.SECONDS]
    return Table(
        subject,
        f"6{letter}. KPPO's task: {subject}",
        columns,
        s.SUCCESS,
        rows,
        note,
        "Published return; deviation",
        claims,
    )


def tables() -> dict[int, list[Table]]:
    return {
        1: [_controllers()],
        2: [_planners()],
        3: [_precision()],
        4: [_sensitivity("controller"), _sensitivity("planner")],
        5: [_methods()],
        6: [_exercise(subject, letter) for subject, letter in zip(_KPPO_TABLE, "abcde", strict=True)],
    }
