"""Start the tracker, and RViz if asked. `ros2 launch oftrack_ros tracker.launch.py --show-args` lists the arguments."""

import sys

from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription
from oftrack_ros.launching import arguments, nodes, refuse_unknown


def start(context: LaunchContext) -> list[Node]:
    refuse_unknown(sys.argv)
    share = FindPackageShare("oftrack_ros").perform(context)
    return [Node(**node) for node in nodes(context.launch_configurations, share)]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments().items()
    ]
    # In a group, so that our empty defaults do not become those of the files that are included after this one.
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start)])])
