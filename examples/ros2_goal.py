"""Fly to each PoseStamped on /goal_pose, as RViz's "2D Goal Pose" tool sends. It needs rclpy.

The frame must have its origin at the take-off point, with x east, y north and z up. A z of 0 keeps the height.
"""

import math
import sys

import rclpy
from geometry_msgs.msg import PoseStamped

from quadtool_bridge.client import Refused, Vehicle

FRAME = "map"

rclpy.init()
node = rclpy.create_node("quadtool_goal")

with Vehicle(*sys.argv[1:2], patience=300) as vehicle:

    def fly_to(goal: PoseStamped) -> None:
        place, turn = goal.pose.position, goal.pose.orientation
        down = -place.z or vehicle.status().position[2]
        try:
            if goal.header.frame_id != FRAME:
                raise Refused(f"it is in the frame {goal.header.frame_id!r}, not {FRAME!r}")
            vehicle.goto((place.y, place.x, down), heading=math.pi / 2 - 2 * math.atan2(turn.z, turn.w))
        except Refused as reason:
            node.get_logger().warning(f"The goal is refused: {reason}")

    node.create_subscription(PoseStamped, "goal_pose", fly_to, 1)
    rclpy.spin(node)
