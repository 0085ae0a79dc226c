"""ROS parameters from the settings' declarations."""

from array import array
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from oftrack_model.errors import OFTrackError
from oftrack_model.settings.options import Option
from oftrack_ros.settings import Setup

_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Parameters:
    """Declares every parameter on a node, with the value that is in use.

    `apply` is called with each changed setup, and refuses it by raising OFTrackError.
    """

    def __init__(self, node: Node, apply: Callable[[Setup], None]) -> None:
        self._apply = apply
        # The public way to list these, automatically_declare_parameters_from_overrides, fails on `classes: []`.
        overrides = node._parameter_overrides
        self._given = {name: _value(each) for name, each in overrides.items() if not name.startswith(_OF_ROS)}
        self.setup = Setup.resolve(self._given)
        if foreign := self.setup.foreign(self._given):
            node.get_logger().warning(f"ignoring parameters that this node does not have: {', '.join(foreign)}")
        for name, (declared, value) in self.setup.parameters().items():
            if isinstance(value, tuple):
                value = list(value) or ""  # ROS cannot load an empty list back from a parameter file
            node.declare_parameter(name, value, _descriptor(declared), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        known = self.setup.parameters()
        if any(each.name in known and each.value is None for each in parameters):  # dynamic typing would allow it
            return SetParametersResult(successful=False, reason="the parameter cannot be deleted")
        if changes := {each.name: _value(each) for each in parameters if each.name in known}:
            try:
                setup = Setup.resolve(self._given | changes)
                self._apply(setup)
            except OFTrackError as error:
                return SetParametersResult(successful=False, reason=str(error))
            self._given |= changes
            self.setup = setup
        return SetParametersResult(successful=True)


def _value(parameter: Parameter) -> Any:
    if parameter.value is None:  # how an empty list arrives from a parameter file
        return ""
    return list(parameter.value) if isinstance(parameter.value, array) else parameter.value


def _descriptor(declared: Option) -> ParameterDescriptor:
    # Dynamic typing lets `hold_s:=1` and `classes:=car` through to Option.check, which converts or refuses them.
    descriptor = ParameterDescriptor(description=declared.help, read_only=not declared.live, dynamic_typing=True)
    if declared.choices:
        descriptor.additional_constraints = f"one of {', '.join(declared.choices)}"
    if declared.low is not None and declared.high is not None:
        if isinstance(declared.default, int) or declared.item is int:
            descriptor.integer_range = [IntegerRange(from_value=int(declared.low), to_value=int(declared.high))]
        else:
            limits = FloatingPointRange(from_value=float(declared.low), to_value=float(declared.high))
            descriptor.floating_point_range = [limits]
    return descriptor
