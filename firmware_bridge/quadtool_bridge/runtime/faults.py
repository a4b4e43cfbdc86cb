"""Every fault, and the response to it. Each one also keeps control from being taken."""

from enum import Enum, IntEnum


class Response(IntEnum):
    """The gravest wins."""

    BRAKE = 1  # the learned controller stops along the path that the shield cleared, and goes on if the fault ends
    STOP = 2  # PX4's position controller stops along that path; then as LEVEL
    LEVEL = 3  # PX4 is told to level and brake, and is put in a mode of its own
    YIELD = 4  # nothing more is sent


class Fault(Enum):
    LEFT_OFFBOARD = "PX4 left Offboard", Response.YIELD
    STALL = "the control loop stalled", Response.YIELD
    NO_STATE = "there is no fresh state estimate", Response.LEVEL
    NO_ANSWER = "PX4 does not answer in time", Response.LEVEL
    BAD_COMMAND = "the controller's command is not finite", Response.STOP
    TILTED = "the vehicle is tilted past its limit", Response.STOP
    SHAKING = "the vehicle is shaking", Response.STOP
    TOO_FAST = "the vehicle is past its speed limit", Response.STOP
    OFF_TARGET = "the vehicle does not follow its target", Response.STOP
    OUTSIDE_FENCE = "the vehicle is outside the fence", Response.STOP
    JUMP = "the estimate jumped", Response.STOP
    NO_POSITION = "the estimator has no position", Response.STOP
    GPS_LOST = "GPS was lost", Response.STOP
    ODOMETRY_LOST = "the odometry is lost", Response.STOP
    ODOMETRY_AT_ODDS = "PX4's estimate does not agree with the odometry", Response.STOP
    LOW_BATTERY = "the battery is low", Response.STOP  # too low to come home
    OVERLOADED = "this computer misses its deadlines", Response.STOP
    TOLD_TO_STOP = "the runtime was told to stop", Response.STOP
    LANDING = "the mission ends in a landing", Response.STOP  # no failure
    SENSOR_LOST = "the sensor is lost", Response.STOP
    PLANNER_LOST = "no plans come from the planner", Response.STOP
    SENSOR_LATE = "a scan is missing or unsound", Response.BRAKE
    PLAN_LATE = "a plan is late", Response.BRAKE

    def __init__(self, cause: str, response: Response) -> None:
        self.cause, self.response = cause, response
