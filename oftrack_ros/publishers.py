"""Publishers that cost the executor nothing."""

from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks  # the events' own module differs by release


def advertise(node: Node, kind: type, topic: str, qos: Any, **more: Any) -> Publisher:
    """Without rclpy's default QoS warnings, which the subscriber gets too, and which are polled before every frame."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, qos, event_callbacks=events, **more)
