"""What the checks report."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    problem: str
    fix: str
    parameter: str | None = None
    wanted: float | None = None  # a value of the parameter that would do, unless only the user can choose one
    blocks: bool = True  # False for what is worth knowing, but no reason to stay on the ground


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not any(finding.blocks for finding in self.findings)

    def summary(self) -> dict[str, Any]:
        return {"passed": self.passed, "findings": list(map(asdict, self.findings))} | self.figures

    def text(self) -> str:
        lines = [f"  {name}: {value}" for name, value in self.figures.items()]
        lines += [f"{'FAIL' if f.blocks else 'note'} {f.problem}\n     Fix: {f.fix}" for f in self.findings]
        return "\n".join([*lines, "Preflight passed." if self.passed else "Preflight FAILED."])


def corrections(findings: list[Finding], values: Mapping[str, float]) -> dict[str, float]:
    """What can be written to a vehicle that has these parameters."""
    return {f.parameter: f.wanted for f in findings if f.parameter and f.parameter in values and f.wanted is not None}
