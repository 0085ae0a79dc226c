"""How detections and flow become tracks."""

from dataclasses import dataclass

from oftrack_model.settings.options import Options, option


def tunable(default: float, help: str, low: float, high: float, search: tuple[float, float]) -> float:
    return option(default, help, low, high, live=True, search=search)


@dataclass(frozen=True)
class TrackingSettings(Options):
    mode: str = option(
        "stream",
        "stream answers each frame at once, section answers a section at a time, offline answers at the end",
        choices=("stream", "section", "offline"),
    )
    section: int = option(8, "frames that the flow head attends over", 2, 32)
    detect_every: int = option(0, "detect on every N-th frame; 0 (auto) detects about every 0.1 s", 0, 1000, live=True)
    fps: float = option(30.0, "the frame rate to assume where there are no usable stamps", 0.001, 10_000.0)
    mask: str = option("", "an image that is black where nothing should be tracked")
    flow: bool = option(True, "use the flow head; without it, only the motion prior predicts")
    reid: bool = option(True, "use appearance to match detections and to bring lost tracks back")
    hold_s: float = option(0.0, "how long a hidden object stays in the output, with a decaying score", 0, 10, live=True)

    birth_score: float = tunable(0.3, "the lowest score that starts a tentative track", 0, 1, (0.2, 0.7))
    neutral_score: float = tunable(
        0.3, "scores above this count for a track, and those below against", 0, 1, (0.2, 0.7)
    )
    confirm_score: float = tunable(0.6, "the score that confirms a track at once; lower ones add up", 0, 2, (0.4, 1.2))
    coast_s: float = tunable(0.2, "how long confident flow keeps an undetected object in the output", 0, 10, (0, 0.6))
    max_lost_s: float = tunable(3.0, "how long an undetected track can come back", 0, 60, (1, 5))
    query_s: float = tunable(0.5, "how long a track's query takes to follow a change of looks", 0.001, 60, (0.05, 1.5))
    flow_noise: float = tunable(0.042, "error of confident flow, as a share of the box", 0.001, 1, (0.01, 0.1))
    detection_noise: float = tunable(0.025, "error of a good detection, as a share of the box", 0.001, 1, (0.01, 0.08))
    acceleration: float = tunable(2.0, "change of velocity in a second, in box sizes a second", 0.01, 100, (0.5, 6))
    match_margin: float = tunable(0.0, "log-odds that a track and a detection need to be matched", -20, 20, (-3, 3))
