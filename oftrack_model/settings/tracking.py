"""How detections and flow become tracks."""

from dataclasses import dataclass

from oftrack_model.settings.options import Options, option


@dataclass(frozen=True)
class TrackingSettings(Options):
    mode: str = option(
        "stream",
        "stream answers each frame at once, section answers a section at a time, offline answers at the end",
        choices=("stream", "section", "offline"),
    )
    section: int = option(8, "frames that the flow head attends over", 2, 32)
    detect_every: int = option(0, "detect on every N-th frame; 0 (auto) detects about every 0.1 s", 0, 1000, live=True)
    fps: float = option(30.0, "the frame rate to assume where there are no usable stamps", 0.01, 1000.0)
    mask: str = option("", "an image that is black where nothing should be tracked")
    flow: bool = option(True, "use the flow head; without it, only the motion prior predicts")
    reid: bool = option(True, "use appearance to match detections and to bring lost tracks back", live=True)
    birth_score: float = option(0.5, "the lowest score that starts a track", 0.0, 1.0, live=True)
    hold_s: float = option(0.0, "how long a hidden object stays in the output, with a decaying score", 0, 10, live=True)
    max_lost_s: float = option(2.0, "how long an undetected track can come back", 0.0, 60.0, live=True)
