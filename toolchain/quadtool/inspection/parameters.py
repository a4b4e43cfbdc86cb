"""PX4's parameter files."""

import shlex
from pathlib import Path

from quadtool.inspection.description import Description, counted
from quadtool_bridge.params_file import read_params
from quadtool_bridge.preflight.parameters import audit

SHOWN = "SYS_AUTOSTART", "MPC_THR_HOVER", "THR_MDL_FAC", "MC_ROLLRATE_P", "MC_PITCHRATE_P", "MC_YAWRATE_P"


def describe_parameters(path: Path) -> Description:
    file = read_params(path)
    version = "{}.{}".format(*file.version) if file.version else None
    shown = {name: file.values[name] for name in SHOWN if name in file.values and abs(file.values[name]) < 1e30}
    faults = sum(finding.blocks for finding in audit(file.values, file.version))
    lines = [f"{counted(len(file.values), 'parameter')} of PX4 {version or '(version not given)'}"]
    lines += [", ".join(f"{name} {value:g}" for name, value in shown.items())] * bool(shown)
    verdict = f"{counted(faults, 'finding')} would stop a flight: see" if faults else "it passes"
    lines.append(f"{verdict} `quadtool preflight --params {shlex.quote(str(path))}`")
    facts = {"parameters": len(file.values), "px4_version": version, "values": shown, "passed": not faults}
    return Description("parameters", "PX4 parameters", lines, facts)
