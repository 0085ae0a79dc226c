"""What the launch file declares and starts, as plain data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from oftrack_model.errors import OFTrackError, unknown
from oftrack_model.settings.options import Option
from oftrack_ros.settings import CAMERA_OPTIONS, NAME, NODE_OPTIONS, Setup

_LAUNCH_OPTIONS = {
    "namespace": Option("", "the namespace of the node and its topics"),
    "params_file": Option("", "a ROS parameter file, which the other arguments override"),
    "use_sim_time": Option(False, "take the time from /clock"),
    "respawn": Option(True, "start the node again when it exits"),
    "log_level": Option("info", "how much the node logs", choices=("debug", "info", "warn", "error", "fatal")),
    "rviz": Option(False, "open RViz on the debug image and the markers"),
    "rviz_frame": Option("base_link", "RViz's fixed frame; without TF, the images' frame_id"),
}
_OF_LAUNCH_ITSELF = ("emulate_tty", "launch-prefix", "launch-prefix-filter", "sigkill_timeout", "sigterm_timeout")


def arguments() -> dict[str, tuple[str, str]]:
    """Each launch argument's default and description. All are empty, so that only given ones override `params_file`."""
    return {name: ("", _describe(declared)) for name, declared in (_LAUNCH_OPTIONS | NODE_OPTIONS).items()}


def refuse_unknown(command: Sequence[str]) -> None:
    """`ros2 launch` ignores a misspelt argument. Only when it starts this very file are all the arguments ours."""
    if "oftrack_ros" in command and "tracker.launch.py" in command:
        for name in (word.partition(":=")[0] for word in command if ":=" in word):
            if not (_declaration(name) or name in _LAUNCH_OPTIONS or name in _OF_LAUNCH_ITSELF):
                raise unknown("launch argument", name, arguments())


def nodes(configurations: Mapping[str, str], share: str) -> list[dict[str, Any]]:
    """The keyword arguments of each `launch_ros.actions.Node`, from the launch arguments' values."""
    given = {name: text for name, text in configurations.items() if text != ""}
    chosen = {name: each.check(name, given.get(name, each.default)) for name, each in _LAUNCH_OPTIONS.items()}
    clock = {"use_sim_time": chosen["use_sim_time"]} if "use_sim_time" in given else {}
    values = {name: _parameter(declared, text) for name, text in given.items() if (declared := _declaration(name))}
    files = [str(Path(chosen["params_file"]).expanduser())] if chosen["params_file"] else []
    if files and not Path(files[0]).is_file():  # launch_ros would only warn, and run on the defaults
        raise OFTrackError(f"params_file {files[0]} does not exist")
    if not files:  # the node would refuse a mistake too, but over and over as it is respawned
        Setup.resolve(values).foreign(values)
    # Even an empty namespace is given. Without one, launch_ros files the values under /**, which loses to a section
    # of `params_file` that names the node.
    common = {"namespace": chosen["namespace"], "output": "screen"}
    tracker = {
        "package": "oftrack_ros",
        "executable": NAME,
        "name": NAME,
        "parameters": [*files, values | clock] if values or clock else files,
        "ros_arguments": ["--log-level", chosen["log_level"]],
        "respawn": chosen["respawn"],
        "respawn_delay": 2.0,
    }
    if not chosen["rviz"]:
        return [common | tracker]
    first_camera = values.get("cameras", "").split(",")[0]
    rviz = {
        "package": "rviz2",
        "executable": "rviz2",
        "arguments": ["-d", str(Path(share, "config", "tracker.rviz")), "-f", chosen["rviz_frame"]],
        "parameters": [clock] if clock else [],
        "remappings": [(topic, f"{first_camera}/{topic}") for topic in ("debug_image", "markers") if first_camera],
    }
    return [common | tracker, common | rviz]


def _describe(declared: Option) -> str:
    choices = f": {', '.join(declared.choices)}" if declared.choices else ""
    default = "" if declared.default in ("", ()) else f" (normally {str(declared.default).lower()})"
    return declared.help + choices + default


def _declaration(name: str) -> Option | None:
    """Of a parameter, which may be a camera's, as in `front.mask`."""
    camera, _, rest = name.rpartition(".")
    return (CAMERA_OPTIONS if camera else NODE_OPTIONS).get(rest)


def _parameter(declared: Option, text: str) -> str:
    """The node parses text itself. A list may be written `a,b` or `[a, b]`."""
    if isinstance(declared.default, tuple):
        return ",".join(part.strip(" '\"") for part in text.strip("[] ").split(","))
    return text
