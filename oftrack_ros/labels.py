"""The latched topics that say what the tracks' classes are, and what made them."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionInfo

from oftrack_model import Tracker
from oftrack_model.io.messages import label_info_message, vision_info_message
from oftrack_ros.message_types import message_type
from oftrack_ros.publishers import advertise


class Labels:
    def __init__(self, node: Node) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._clock = node.get_clock()
        self._label_info = advertise(node, LabelInfo, "label_info", latched)
        self._vision_info = advertise(node, VisionInfo, "vision_info", latched)

    def publish(self, tracker: Tracker) -> None:
        """Call when the tracker's settings are new."""
        header = Header(stamp=self._clock.now().to_msg())
        detector, topic = tracker.perception.detector_name, self._label_info.topic_name
        self._label_info.publish(label_info_message(message_type, header, tracker.class_names, tracker.settings))
        self._vision_info.publish(vision_info_message(message_type, header, detector, topic))
