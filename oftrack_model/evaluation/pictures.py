"""The report's pictures, as data URIs: plots, and crops of frames."""

import base64
import io
from collections.abc import Mapping

import cv2
import numpy as np

from oftrack_model.boxes import intersection, sizes, to_cxcywh
from oftrack_model.formats import Labels
from oftrack_model.io.drawing import colour_of

_CROP_PX = 200
_CONTEXT = 1.8  # a crop's side, over its object's longer side


def plot(title: str, x_label: str, lines: Mapping[str, tuple[np.ndarray, np.ndarray]], wide: bool = False) -> str:
    from matplotlib.figure import Figure

    figure = Figure((11, 2.2) if wide else (3.7, 2.8), layout="constrained")
    axes = figure.subplots()
    drawn = [axes.plot(x, y, linewidth=1 if wide else 1.8)[0] for x, y in lines.values()]
    axes.set(title=title, xlabel=x_label, ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    if len(lines) > 1:
        for text, name in zip(axes.legend(drawn, ["-"] * len(drawn), fontsize="small").get_texts(), lines):
            text.set(text=name, parse_math=False)  # a name is a user's, and may hold `$` or start with `_`
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return _uri("image/svg+xml", svg.getvalue())


def crop(image: np.ndarray, box: np.ndarray, tracks: Labels, outline: bool) -> str:
    """The surroundings of `box`, with the tracks that touch it and, if asked, its own outline in white."""
    scale = _CROP_PX / max(_CONTEXT * sizes(box).max(), 48)
    shift = _CROP_PX / 2 - scale * to_cxcywh(box)[:2]
    canvas = cv2.warpAffine(image, np.column_stack([scale * np.eye(2), shift]), (_CROP_PX, _CROP_PX))
    if outline:
        left, top, right, bottom = (scale * box + np.tile(shift, 2)).round().astype(int).tolist()
        cv2.rectangle(canvas, (left, top), (right, bottom), (255, 255, 255), 2)
    tracks = tracks[intersection(tracks.boxes, box) > 0]
    for identity, each in zip(tracks.ids.tolist(), scale * tracks.boxes + np.tile(shift, 2)):
        left, top, right, bottom = np.clip(each, -4, _CROP_PX + 4).round().astype(int).tolist()
        cv2.rectangle(canvas, (left, top), (right, bottom), colour_of(identity), 2)
        corner = max(left, 2), max(top - 5, 14)
        for colour, weight in (((0, 0, 0), 4), (colour_of(identity), 1)):
            cv2.putText(canvas, str(identity), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, weight, cv2.LINE_AA)
    return _uri("image/jpeg", cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())


def _uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
