"""The record of a gate: measured figures, each beside its limit."""

from pydantic import ConfigDict

from quadtool_bridge.schema import Schema


class Check(Schema):
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")  # a policy may diverge

    name: str
    value: float
    limit: float
    unit: str = ""
    at_least: bool = False

    @property
    def passed(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit

    def __str__(self) -> str:
        bound = "at least" if self.at_least else "at most"
        return f"{self.name}: {self.value:.4g} {self.unit}".rstrip() + f", must be {bound} {self.limit:.4g}"


class Gate(Schema):
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def failures(self) -> str:
        return "; ".join(str(check) for check in self.checks if not check.passed)

    def __getitem__(self, name: str) -> float:
        return next(check.value for check in self.checks if check.name == name)
