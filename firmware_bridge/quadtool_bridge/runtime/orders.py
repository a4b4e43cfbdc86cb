"""What the runtime is to do."""

from dataclasses import dataclass, replace
from pathlib import Path

from quadtool_bridge.autonomy.command_limits import Limits
from quadtool_bridge.autonomy.episodes import Episodes
from quadtool_bridge.autonomy.helm import Helm
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.px4_tracking import Px4Tuning
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.schema import Schema, Triple


class Conduct(Schema):
    limits: Limits = Limits()
    hovers: bool = False  # stay where control was taken, in place of flying to the goal
    from_start: bool = False  # settle on the errand's start first; the take-off point is then under it
    step: bool = False  # jump the target to the goal, in place of navigating
    learned: bool = True  # False leaves the tracking to PX4's own position controller
    shadow: bool = False  # send no setpoint and command no mode
    anchor: tuple[float, float] | None = (
        None  # the world origin's latitude and longitude, if a mission or map fixes them
    )
    px4: Px4Tuning | None = None  # as read from the vehicle, unless the controller is the learned one
    returns: bool = False  # come home from the goal, and land
    external: bool = False  # the position is from odometry, in place of GPS
    odometry_anchor: Triple | None = None  # the world origin's place in the odometry's frame, if a map fixes it
    mission_mark: str | None = None  # of the mission, if it was taken from PX4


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
        envelope, px4 = self.conduct.limits.within(self.bundle.manifest.envelope), self.conduct.px4
        return px4.within(envelope) if px4 else envelope

    def with_conduct(self, **changes: object) -> "Orders":
        return replace(self, conduct=self.conduct.model_copy(update=changes))

    def helm(self, thrust_curve: float) -> Helm:
        manifest, policy = self.bundle.manifest, self.bundle.policy("controller").bound
        fence, glides = self.briefing.errand.fence(manifest.envelope.radius), not self.conduct.step
        model, conduct = manifest.control_model, self.conduct
        return Helm(policy, model, thrust_curve, self.envelope, conduct.limits, fence, glides, conduct.px4)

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
    odometry: str | None = None  # a URL
    commands: tuple[str, int] | None = None  # where to listen for clients
