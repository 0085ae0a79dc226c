"""Which networks run, and on what."""

from dataclasses import dataclass

from oftrack_model.errors import OFTrackError
from oftrack_model.settings.options import Options, option

BACKENDS = ("auto", "tensorrt", "cuda", "openvino", "onnxruntime")  # after auto, from the fastest
PRECISIONS = ("auto", "fp32", "fp16", "int8")
MIN_PIXELS = 16_384
LEAST_TRAINED_PIXELS = 190_000  # the smallest scale that the shipped encoder has learnt


@dataclass(frozen=True)
class ModelSettings(Options):
    detector: str = option(
        "yolox-nano",
        "yolox-nano, yolox-tiny, yolox-s, an .onnx file of YOLOX, Ultralytics YOLO, RT-DETR, D-FINE or RF-DETR, "
        "a YOLOX .pth file, hf:MODEL for a Hugging Face detector, or external when you supply the detections",
    )
    detections: str = option("", "a MOT or KITTI detections file to use in place of the detector")
    classes: tuple[str, ...] = option((), "the class names to track; all of the detector's when empty", live=True)
    features: str = option(
        "standalone",
        "what the flow head reads: its own encoder, or the YOLOX backbone",
        choices=("standalone", "shared"),
    )
    weights: str = option("", "a folder of flow weights from `oftrack train`; the shipped ones when empty")
    iterations: int = option(
        2, "refinement steps of the flow head, up to as many as it was trained with; 0 is all", 0, 12
    )
    reid_model: str = option("", "an ONNX re-identification model to use in place of the built-in embedding")
    input_pixels: int = option(
        480_000,
        "the area that each frame is resized to for the detector; with the fovea, it scans 0.6 of that, or "
        "1.2 for an HD camera above 22 Hz",
        MIN_PIXELS,
        4_200_000,
    )
    feature_pixels: int = option(
        0, "the area that the flow head's own encoder sees; 0 (auto) is half of input_pixels", 0, 4_200_000
    )
    fovea: bool = option(
        True, "detect in a coarse view of the whole frame, and in a close view of where objects are small"
    )
    min_score: float = option(0.1, "detections below this score are ignored", 0.01, 1.0, live=True)
    nms_iou: float = option(0.5, "of two detections of a class that overlap by more, the weaker is dropped", 0.1, 1.0)
    backend: str = option("auto", "what runs the networks", choices=BACKENDS)
    precision: str = option(
        "auto",
        "the arithmetic of the convolutions; auto is bf16 with OpenVINO on CPUs that have it, else fp32",
        choices=PRECISIONS,
    )
    calibration: str = option("", "for int8: the calibration.json that `oftrack export --calibrate` wrote")
    batch_cameras: bool = option(
        False, "on a GPU, batch the frames of cameras that meet at the detector; rounding then depends on their timing"
    )
    threads: int = option(0, "CPU threads for the networks; 0 uses the cores available", 0, 256)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.precision != "int8" and self.calibration.lower().endswith((".yaml", ".yml", ".txt")):
            raise OFTrackError(
                f"calibration is for int8; if {self.calibration} is a camera's, give it as camera_calibration"
            )

    @property
    def encoder_pixels(self) -> int:
        """`feature_pixels`, with auto worked out."""
        auto = max(self.input_pixels // 2, min(self.input_pixels, LEAST_TRAINED_PIXELS))
        return max(self.feature_pixels or auto, MIN_PIXELS)
