"""The tables of the HRL-SAC and KPPO papers: their cases, their budgets, and what was published beside each."""

from typing import Any

from quadtool.experiments import summary as s
from quadtool.experiments.campaign import Case
from quadtool.experiments.table import Claim, Row, Table
from quadtool.training.names import Subject

PLANNER_BUDGET = 0.4  # of `train planner`'s
SINGLE_LAYER_BUDGET = 3.0  # of a planner's, since its steps are a third as long
WIDTHS_RATE: dict[str, Any] = {"actor_rate": 1e-3, "critic_rate": 1e-3}  # which suits them all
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
        Claim(f"{text}{tail}", s.FINAL_ERROR, better.format(form), [label.format(form) for label in others])
        for form, tail in (("", ""), (f" {PRINTED}", f", {PRINTED}"))
        for text, better, others in (
            ("SAC is more precise than DDPG", "SAC{}, 100 Hz", ["DDPG{}, 100 Hz"]),
            ("150 Hz is more precise than 80 Hz", "SAC{}, 150 Hz", ["SAC{}, 80 Hz"]),
        )
    ]
    note = (
        "The errors are the largest 10 s after 64 steps of 1 m, nominal and noise-free. "
        "The other checks are those of the controller's gate."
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
    return Table("precision", title, [s.CONTROLLER_ERROR, *_FLOWN, s.EPISODES], s.SUCCESS, rows, note, heading, claims)


def _sensitivity(subject: Subject) -> Table:
    case = _controller if subject == "controller" else _planner
    rates = {f"Learning rate {rate:g}": case(actor_rate=rate, critic_rate=rate) for rate in (1e-4, 3e-4, 1e-3)}
    widths = {f"Width {n}": case(actor_layers=[n, n], critic_layers=[n, n], **WIDTHS_RATE) for n in (64, 128, 256, 512)}
    if subject == "controller":
        weights = {f"k₁ = {k:g}": case(distance_weight=k) for k in (0.5, 1.0, 2.0, 3.0)}
        number, chosen, judge, columns = "4a", "k₁ = 1", s.HOVER, [s.HOVER, s.STEP_TIME, s.FINAL_ERROR, s.PASSED]
        note = "k₁ scales the cost of distance, with the default at 1."
    else:
        weights = {f"k = {k:g}": case(progress_weight=round(k / 0.1, 6)) for k in (0.02, 0.05, 0.1, 0.2)}
        number, chosen, judge, columns = "4b", "k = 0.1", s.SUCCESS, [*_FLOWN, s.FLIGHT_TIME]
        note = "k scales the reward for progress, with the default at 0.1."
    groups = {"Width 256": widths, "Learning rate 0.0003": rates, chosen: weights}
    rows = [Row(label, c, "best" * (label == best)) for best, group in groups.items() for label, c in group.items()]
    claims = [Claim(f"{best} is best", judge, best, [*(g.keys() - {best})]) for best, g in groups.items()]
    note += " The widths are of two layers, with a learning rate of 0.001. All else is the default SAC."
    title = f"{number}. The {subject}'s sensitivity"
    return Table(
        f"{subject}-sensitivity", title, [*columns, s.EPISODES, s.SECONDS], judge, rows, note, "Published", claims
    )


def _methods() -> Table:
    single = _planner(SINGLE_LAYER_BUDGET, algo="ppo", single_layer=True, plan_hz=30)
    rows = [
        Row("A* + MPC", _planner(algo="mpc"), "85.3 %; 82.1 %; 1,523"),
        Row("Single-layer PPO", single, "78.6 %; 71.3 %; 1,587; about 29,000"),
        Row("HRL-DDPG", _planner(algo="ddpg", under={"algo": "ddpg"}), "91.2 %; 83.5 %; 1,468; 2,400 + 9,800"),
        Row("HRL-SAC", _planner(), "97.7 %; 91.8 %; 1,401; 1,500 + 8,200"),
    ]
    claims = [
        Claim(f"HRL-SAC {text} {row.label}", column, "HRL-SAC", [row.label])
        for row in rows[:-1]
        for text, column in (("succeeds more often than", s.SUCCESS), ("has shorter paths than", s.PATH))
    ]
    columns = [*_FLOWN, s.FLIGHT_TIME, s.CONTROLLER_EPISODES, s.EPISODES, s.SECONDS]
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
        Claim("KPPO converges sooner than PPO", s.EPISODES, "KPPO", ["PPO"]),
        Claim("Its KL penalty makes it converge sooner", s.EPISODES, "KPPO", ["KPPO without KL"]),
        Claim("Its L2 term does", s.EPISODES, "KPPO", ["KPPO without L2"]),
        Claim("KPPO solves it more often than DDPG", s.SUCCESS, "KPPO", ["DDPG"]),
        Claim(f"KPPO earns more than PPO, {PRINTED}", s.RETURN, printed[0], printed[1:2]),
    ]
    note = "Returns are of all training episodes. They rank only printed rows: a tuned episode ends once solved."
    columns = [s.SUCCESS, s.RETURN, s.RETURN_DEVIATION, s.STEPS, s.EPISODES, s.SECONDS]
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
