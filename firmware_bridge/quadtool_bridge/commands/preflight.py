import tempfile
from argparse import Namespace
from pathlib import Path

from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError
from quadtool_bridge.params_file import read_params
from quadtool_bridge.preflight.finding import Report
from quadtool_bridge.preflight.parameters import audit


def run(options: Namespace) -> Result:
    report = Report()
    if not options.params:
        _check_live(report, options)
    elif options.connect or options.write:
        raise InputError("--params audits a file and nothing else: leave out --connect and --write")
    else:
        file = read_params(options.params)
        report.findings += audit(file.values, file.version, options.position == "external")
    return Result(report.passed, report.text(), report.summary())


def _check_live(report: Report, options: Namespace) -> None:
    from quadtool_bridge.commands.common import checked  # not needed for a file, and slow to import

    options.logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.logs) as logs, checked(report, options, Path(logs)):
        pass
