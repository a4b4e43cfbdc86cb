from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from quadtool.cli import drift_in
from quadtool.console import say
from quadtool.importing.sites import read_prior_map
from quadtool.sitl.errands import world_for
from quadtool.sitl.rehearsal import rehearsal
from quadtool.sitl.session import Sortie, fly_sortie
from quadtool.workspace import chosen_bundle, make_folder
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.cli import Result
from quadtool_bridge.command_protocol import address_in
from quadtool_bridge.errors import InputError
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_sim.world.generators import EVALUATION, drill_field, generate, open_field

DEFAULT_STEP = 5.0  # m
COMMANDED_TIME = 3600.0  # s


def run(options: Namespace) -> Result:
    bundle = Bundle.load(chosen_bundle(options.bundle), options.precision)
    conduct, drift = _conduct(options), drift_in(options)
    with nullcontext() if options.step else rehearsal(bundle):
        summary = {"bundle": str(bundle.path)} | fly_sortie(_sortie(options, bundle, conduct, drift), say)
    return Result(summary["outcome"] == "success", _report(summary), summary)


def _conduct(options: Namespace) -> Conduct:
    """It refuses options that do not go together."""
    step = options.step
    if options.fault and step:
        raise InputError("--fault is injected in cruise, which --step does not have")
    if step and (options.commands or options.return_home):
        raise InputError("--step has no planner: leave out --commands and --return-home")
    hovers = bool(options.commands) and not (options.goal or options.mission)
    if hovers and (options.fault or options.return_home):
        raise InputError(
            "with --commands alone the vehicle hovers: --fault and --return-home need a --goal or --mission"
        )
    if options.fault == "odometry-loss":
        options.position = "external"
    external = options.position == "external"
    if external and (options.connect or options.fault in ("gps-loss", "estimator-reset")):
        raise InputError(f"{'--connect' if options.connect else options.fault} needs --position gps")
    if step and _is_own(options):
        raise InputError("--step flies north in the open: leave out --goal and --mission")
    if options.start and not _is_own(options):
        raise InputError("--start needs --world, --goal or --mission")
    learned = options.control == "learned"
    return Conduct(from_start=True, learned=learned, hovers=hovers, returns=options.return_home, external=external)


def _is_own(options: Namespace) -> bool:
    return bool(options.world or options.mission or options.goal)


def _sortie(options: Namespace, bundle: Bundle, conduct: Conduct, drift: float) -> Sortie:
    step, radius, is_own = options.step, bundle.manifest.envelope.radius, _is_own(options)
    if options.fault or options.mission or options.commands or options.return_home:
        bundle.graph("planner")
    elif not (step or is_own or "planner" in bundle.graphs):
        step = DEFAULT_STEP
        say(f"This bundle has no planner, so it flies a {step:g} m step in the open")
    if is_own:
        world = world_for(options, bundle.manifest.envelope)
    elif step or options.fault:
        world = open_field(step) if step else drill_field()
    else:
        world = generate("forest", EVALUATION, options.seed, radius)
    world.require_room(radius)
    if options.commands or options.return_home:
        world = replace(world, time_limit=max(2 * world.time_limit, COMMANDED_TIME * bool(options.commands)))
    briefing = world.briefing(radius, options.map and read_prior_map(options.map), roams=bool(options.commands))
    if options.trajectories:
        make_folder(options.trajectories)
    more = {"fault": options.fault, "baud": options.baud, "commands": options.commands and address_in(options.commands)}
    return Sortie.of(
        options, Orders(bundle, briefing, conduct).with_conduct(step=bool(step)), world, drift=drift, **more
    )


def _report(s: dict[str, Any]) -> str:
    autopilot = "PX4" if s["autopilot"] == "px4" else "the stand-in autopilot, which is not PX4"
    lines = [f"{s['world']} on {autopilot}: {s['outcome']}" + (f" ({s['cause']})" if s["cause"] else "")]
    if "fault_time" in s:
        answered = "never" if s["response_time"] is None else f"after {s['response_time']:.3f} s"
        lines.append(f"  {s['fault']} at {s['fault_time']:.1f} s, answered {answered}: {s['response']}")
        lines.append(f"  {s['height_lost']:.2f} m of height lost in the next 5 s")
    elif "settling_time" in s:
        settled = "never stayed" if s["settling_time"] is None else f"after {s['settling_time']:.2f} s, stayed"
        lines.append(f"  {settled} within 10 cm; ended {100 * s['final_error']:.1f} cm from the target")
    elif "time" in s:
        lines.append(f"  {s['length']:.1f} m in {s['time']:.1f} s; least clearance {s['clearance']:.2f} m")
    if "reached" in s:
        items = dict.fromkeys(str(visit["item"]) for visit in s["reached"])
        lines.append(f"  items reached: {', '.join(items) or 'none'}")
    if s["control_hz"] is not None:
        lines += [
            f"  control at {s['control_hz']:.1f} Hz, planner at {s['planner_hz']:.1f} Hz",
            f"  the shield changed {len(s['interventions'])} plans",
            f"  simulated at {s['real_time_factor']:.2f} × real time",
            f"  {s['missed_deadlines']} missed deadlines; 99 % of ticks took {s['tick_p99_us']} µs or less",
        ]
    lines.append("  landed and disarmed" if s["landed"] else "  did not land")
    return "\n".join(lines + [f"  its {kind} is {s[kind]}" for kind in ("log", "report") if s[kind]])
