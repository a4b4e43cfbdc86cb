from argparse import Namespace
from itertools import count
from pathlib import Path

from quadtool.console import say
from quadtool.reporting.evaluation import evaluation_page
from quadtool.reporting.flight import report_flight
from quadtool.reporting.page import REPORT, write_page
from quadtool.reporting.results import RESULTS, Results
from quadtool.training.names import RECORD
from quadtool.workspace import claim_file, latest
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_json


def run(options: Namespace) -> Result:
    source = _file_of(options.source or _last_run())
    if source.suffix.lower() == ".ulg":
        raise InputError(f"{source} is PX4's own log: `quadtool inspect --picture` and `quadtool identify` plot those")
    kind = "run" if source.name == RECORD else "evaluation" if source.suffix.lower() == ".json" else "log"
    out = options.out or _unused(source.with_name(REPORT) if source.name in (RECORD, RESULTS) else source)
    claim_file(out)
    if kind == "run":
        _report_run(source.parent, out)
    elif kind == "evaluation":
        write_page(out, evaluation_page(read_json(source, Results)))
    else:
        report_flight(source, out)
    return Result(True, f"The report is {out}", {"source": str(source), "kind": kind, "report": str(out)})


def _last_run() -> Path:
    if not (folder := latest().run):
        raise InputError("nothing has been trained here: name a run, an evaluation or a flight log")
    say(f"Taking the last run, {folder}")
    return folder


def _file_of(source: Path) -> Path:
    if not source.is_dir():
        source.stat()  # says why, if it is not there
        return source
    for name in RECORD, RESULTS:
        if (source / name).is_file():
            return source / name
    raise InputError(f"{source} has no {RECORD} and no {RESULTS}: name a run, an evaluation or one flight log")


def _unused(beside: Path) -> Path:
    """The page that `sitl` wrote shows the true world, which one made from the log alone must not replace."""
    names = (beside.with_name(f"{beside.stem}{f'-{k}' * (k > 1)}.html") for k in count(1))
    return next(path for path in names if not path.exists())


def _report_run(folder: Path, out: Path) -> None:
    from quadtool.reporting.training import run_page  # these import torch, which takes seconds
    from quadtool.training.run import Run

    write_page(out, run_page(Run.open(folder)))
