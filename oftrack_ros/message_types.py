"""Constructors of rclpy's messages by name, for the functions in `oftrack_model.io.messages`."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


@cache
def message_type(name: str) -> Callable[..., Any]:
    """For a name such as vision_msgs/msg/Detection2D. Fields that are left out share one default: do not change them.

    The generated constructors build a whole default for every field, even one that is given, which is most of the
    time that it takes to publish tracks.
    """
    module, _, class_name = name.replace("/", ".").rpartition(".")
    kind = getattr(import_module(module), class_name)
    blank = kind()
    defaults = [(slot, getattr(blank, slot)) for slot in kind.__slots__]

    def construct(**fields: Any) -> Any:
        message = kind.__new__(kind)
        for slot, value in defaults:
            setattr(message, slot, value)
        for field, value in fields.items():
            setattr(message, field, value)
        return message

    return construct
