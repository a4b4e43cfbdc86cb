"""What the runtime is to do."""

from dataclasses import dataclass
from pathlib import Path

from quadtool_bridge.autonomy.command_limits import Limits
from quadtool_bridge.autonomy.episodes import Episodes
from quadtool_bridge.autonomy.helm import Helm
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.schema import Schema


class Conduct(Schema):
    limits: Limits = Limits()
    hovers: bool = False  # stay where control was taken, in place of flying to the goal
    from_start: bool = False  # settle on the errand's start first; the take-off point is then under it
    step: bool = False  # jump the target to the goal, in place of navigating
    learned: bool = True  # False leaves the tracking to PX4's own position controller
    shadow: bool = False  # send no setpoint and command no mode
    anchor: tuple[float, float] | None = None  # the world origin's latitude and longitude, if a mission fixes them


@dataclass(frozen=True)
class Orders:
    bundle: Bundle
    briefing: Briefing  # in the world frame: NED, from the take-off point
    conduct: Conduct

    @property
    def plans(self) -> bool:
        return "planner" in self.bundle.graphs and not self.conduct.step

    @property
    def envelope(self) -> Envelope:
        return self.conduct.limits.within(self.bundle.manifest.envelope)

    def helm(self, thrust_curve: float) -> Helm:
        manifest, policy = self.bundle.manifest, self.bundle.policy("controller").bound
        fence, glides = self.briefing.errand.fence(manifest.envelope.radius), not self.conduct.step
        return Helm(policy, manifest.control_model, thrust_curve, manifest.envelope, self.conduct.limits, fence, glides)

    def episodes(self) -> Episodes:
        policy, sensor = self.bundle.policy("planner"), self.bundle.manifest.sensor
        return Episodes(policy, self.envelope, sensor, self.briefing, self.conduct.hovers)


@dataclass(frozen=True)
class Wiring:
    """Where things are on this computer."""

    autopilot: str  # URLs
    sensor: str
    log: Path
    key: bytes | None = None  # for MAVLink signing
    map_file: Path | None = None  # where to save the map
