from argparse import Namespace
from typing import Any

from quadtool.console import say
from quadtool.importing.sites import read_prior_map
from quadtool.sitl.errands import world_for
from quadtool.sitl.session import Sortie, fly_sortie
from quadtool.workspace import chosen_bundle, make_folder
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_sim.world.generators import EVALUATION, drill_field, generate, open_field

DEFAULT_STEP = 5.0  # m


def run(options: Namespace) -> Result:
    bundle = Bundle.load(chosen_bundle(options.bundle), options.precision)
    step, radius = options.step, bundle.manifest.envelope.radius
    if options.fault and step:
        raise InputError("--fault is injected in cruise, which --step does not have")
    is_own = options.world or options.mission or options.goal
    if step and is_own:
        raise InputError("--step flies north in the open: leave out --goal and --mission")
    if options.start and not is_own:
        raise InputError("--start needs --world, --goal or --mission")
    if options.fault or options.mission:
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
    briefing = world.briefing(radius, options.map and read_prior_map(options.map))
    if options.trajectories:
        make_folder(options.trajectories)
    conduct = Conduct(from_start=True, step=bool(step), learned=options.control == "learned")
    sortie = Sortie.of(options, Orders(bundle, briefing, conduct), world, fault=options.fault, baud=options.baud)
    summary = {"bundle": str(bundle.path)} | fly_sortie(sortie, say)
    return Result(summary["outcome"] == "success", _report(summary), summary)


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
