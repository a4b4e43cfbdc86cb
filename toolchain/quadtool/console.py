"""What a command shows: progress on stderr, and a result for stdout."""

import math
import sys
from collections.abc import Generator, Iterable
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from quadtool_bridge.gate import Gate

Item = TypeVar("Item")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def tracked(items: Iterable[Item], name: str, total: int, done: int = 0) -> Generator[Item, None, None]:
    """Pass items through under a progress bar; in a log file, under a line for each tenth."""
    console = Console(stderr=True)
    columns = (
        TextColumn(name, markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=4) as progress:
        bar = progress.add_task(name, total=total, completed=done)
        for count, item in enumerate(items, done + 1):
            progress.advance(bar)
            if not console.is_terminal and 10 * count // total > 10 * (count - 1) // total:
                say(f"{name}: {count / total:.0%}")
            yield item


def gate_report(subject: str, gate: Gate) -> str:
    verdict = "passed its gate" if gate.passed else "FAILED its gate, and is not fit to fly"
    lines = [f"  {'ok  ' if check.passed else 'FAIL'} {check}" for check in gate.checks]
    return "\n".join([f"The {subject} {verdict}.", *lines])


def gate_summary(gate: Gate) -> dict[str, Any]:
    """JSON has no infinity, so a figure that was never reached is null."""
    return {"passed": gate.passed} | {c.name: c.value if math.isfinite(c.value) else None for c in gate.checks}
