"""The ROS 2 node: an adapter around `oftrack_model.Tracker`."""

from pkgutil import extend_path

# Run from the source tree, this finds the generated `oftrack_ros.msg` in the install space.
__path__ = extend_path(__path__, __name__)
