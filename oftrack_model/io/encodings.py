"""Pixels from `sensor_msgs` images and from image files, for the node and for bags alike.

Messages are read by their fields, so those of rclpy and of rosbags both work.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from oftrack_model.errors import OFTrackError


class Layout(NamedTuple):
    channels: int
    sample_bytes: int
    conversion: int | None  # OpenCV's code for the way to BGR


_PLAIN = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    # ROS names a mosaic by its first two rows; OpenCV, by the second and third pixels of its second row.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
LAYOUTS = {
    f"{name}{8 * size}": Layout(channels, size, conversion)
    for name, (channels, conversion) in _PLAIN.items()
    for size in (1, 2)
}
LAYOUTS |= {
    "8uc1": LAYOUTS["mono8"],
    "8uc3": LAYOUTS["bgr8"],
    "8uc4": LAYOUTS["bgra8"],
    "uyvy": Layout(2, 1, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422": Layout(2, 1, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": Layout(2, 1, cv2.COLOR_YUV2BGR_YUY2),
    "yuv422_yuy2": Layout(2, 1, cv2.COLOR_YUV2BGR_YUY2),
    "nv12": Layout(1, 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": Layout(1, 1, cv2.COLOR_YUV2BGR_NV21),
}
_DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_DEPTH_HEADER_BYTES = 12  # of compressedDepth: a format number, then two floats that scale inverse depth


def to_bgr(message: Any) -> np.ndarray:
    """(H, W, 3) uint8 from an Image or a CompressedImage. It may be a read-only view of the message's data."""
    if is_depth(message):
        raise OFTrackError(f"'{_encoding(message)}' is an encoding of depth images, not of camera images")
    if not hasattr(message, "encoding"):
        return _decompress(message)
    encoding = message.encoding.lower()
    if encoding not in LAYOUTS:
        raise OFTrackError(f"unknown image encoding '{message.encoding}'; known: {', '.join(LAYOUTS)}")
    channels, sample_bytes, conversion = LAYOUTS[encoding]
    rows, step = message.height, message.step
    two_planes = encoding.startswith("nv")
    if (two_planes and rows % 2) or ((two_planes or channels == 2) and message.width % 2):
        raise OFTrackError(f"a {encoding} image needs an even size, not {message.width}x{message.height}")
    if two_planes:
        if 2 * step == 3 * message.width and len(message.data) == step * rows:
            step = message.width  # some drivers count the colour plane into the step
        rows += rows // 2
    pixels = _to_8_bits(_samples(message, rows, step, channels, f"u{sample_bytes}"))
    return np.ascontiguousarray(pixels) if conversion is None else _convert(pixels, conversion, encoding)


def to_depth_m(message: Any) -> np.ndarray:
    """(H, W) float32 metres, NaN where unknown, from an Image in millimetres or metres, or from compressedDepth."""
    encoding = _encoding(message).partition(";")[0].strip().lower()
    if encoding not in _DEPTH_TYPES:
        raise OFTrackError(f"a depth image must be 16UC1, mono16 or 32FC1, not '{_encoding(message)}'")
    if hasattr(message, "encoding"):
        values = _samples(message, message.height, message.step, 1, _DEPTH_TYPES[encoding])[..., 0]
    else:
        values = _decompress_depth(message, inverse=encoding == "32fc1")
    depth_m = values.astype(np.float32)
    if values.dtype.kind == "u":
        depth_m /= 1000
    depth_m[~(np.isfinite(depth_m) & (depth_m > 0))] = np.nan
    return depth_m


def is_depth(message: Any) -> bool:
    """Whether an Image or a CompressedImage holds distances."""
    return _encoding(message).lower().startswith(("16uc1", "32fc1"))


def decode_file(data: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8 BGR, upright, from the bytes of an image file of any depth, with or without colour or alpha."""
    return _to_8_bits(_decode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH))


def _encoding(message: Any) -> str:
    return message.encoding if hasattr(message, "encoding") else message.format


def _bytes(message: Any) -> np.ndarray:
    return np.frombuffer(message.data, np.uint8)


def _samples(message: Any, rows: int, step: int, channels: int, kind: str) -> np.ndarray:
    """(rows, W, channels) in this machine's byte order, without the rows' padding."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    data, row_bytes = _bytes(message), message.width * channels * dtype.itemsize
    what = f"a {message.width}x{message.height} {message.encoding} image"
    step = step or row_bytes
    if not (rows and row_bytes):
        raise OFTrackError(f"{what} is empty")
    if step < row_bytes:
        raise OFTrackError(f"{what} needs a step of {row_bytes} bytes, but its step is {step}")
    if len(data) < step * (rows - 1) + row_bytes:
        raise OFTrackError(f"short buffer: {what} needs {step * rows} bytes, but has {len(data)}")
    strides = (step, channels * dtype.itemsize, dtype.itemsize)
    samples: np.ndarray = np.ndarray((rows, message.width, channels), dtype, data, strides=strides)
    return samples if dtype.itemsize == 1 else samples.astype(kind)


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        raise OFTrackError(f"pixels must have 8 or 16 bits, not the type {pixels.dtype}")
    # Cameras put 10, 12 or 14 bits in 16 and do not say so. Keeping the top byte would leave those nearly black.
    bits = max(8, int(pixels.max()).bit_length())
    return (pixels >> (bits + bits % 2 - 8)).astype(np.uint8)


def _convert(pixels: np.ndarray, conversion: int, encoding: str) -> np.ndarray:
    if encoding.startswith("bayer") and min(pixels.shape[:2]) < 3:
        raise OFTrackError(f"a {pixels.shape[1]}x{pixels.shape[0]} {encoding} image is too small to have colours")
    return cv2.cvtColor(pixels, conversion)


def _decode(data: np.ndarray, flags: int) -> np.ndarray:
    if data[:4].tobytes() == b"\x89PNG" and data.tobytes().rfind(b"IEND") < 0:  # libpng would print a complaint too
        raise OFTrackError(f"the PNG is cut short after {len(data)} bytes")
    try:
        pixels = cv2.imdecode(data, flags)
    except cv2.error:  # no bytes, or a size past OpenCV's limit
        pixels = None
    if pixels is None:
        raise OFTrackError(f"its {len(data)} bytes are damaged, or not a JPEG, PNG or other still image")
    return pixels


def _decompress(message: Any) -> np.ndarray:
    """image_transport's format reads 'ORIGINAL; CODEC compressed STORED'; other publishers name only the codec."""
    original, _, stored = message.format.lower().partition(";")
    developed = any(f"compressed {name}" in stored for name in ("bgr", "rgb", "mono"))  # its JPEG of Bayer is grey
    mosaic = LAYOUTS.get(original) if original.startswith("bayer") and not developed else None
    # Never turned upright: CameraInfo and the published boxes refer to the pixels as they were sent.
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION | (0 if mosaic else cv2.IMREAD_COLOR)
    try:
        pixels = _to_8_bits(_decode(_bytes(message), flags))
    except OFTrackError as error:
        raise OFTrackError(f"cannot decode a compressed image of format '{message.format}': {error}") from error
    conversion = mosaic.conversion if mosaic else cv2.COLOR_RGB2BGR if "compressed rgb" in stored else None
    return pixels if conversion is None else _convert(pixels, conversion, original)


def _decompress_depth(message: Any, inverse: bool) -> np.ndarray:
    if message.format.endswith(" rvl"):
        raise OFTrackError("depth that is compressed with RVL cannot be read; set the publisher's format to png")
    data = _bytes(message)
    start = _DEPTH_HEADER_BYTES if "compresseddepth" in message.format.lower() else 0
    try:
        values = _decode(data[start:], cv2.IMREAD_ANYDEPTH)
    except OFTrackError as error:
        raise OFTrackError(f"cannot decode a depth image of format '{message.format}': {error}") from error
    if not (inverse and start):
        return values
    scale, offset = np.frombuffer(data, "<f4", 2, 4)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values > 0, scale / (values - offset), np.nan)
