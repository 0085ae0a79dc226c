"""Telling a camera that sees nothing from a scene with nothing in it.

A working camera shows a sharp edge somewhere, however plain the scene. A covered, dark, dazzled or badly blurred one
shows none, apart from noise, hot pixels and text that the camera burns in.
"""

import cv2
import numpy as np

from oftrack_model.kernels import Singles2D, helper, kernel

_CELL_PX = 4  # edges are measured at this spacing, at which a blur of sigma 8 pixels or more leaves none
_LEAST_STEP = 10  # grey levels; a weaker edge is no use to a detector
_LEAST_SHARE = 0.15  # of the image's contrast; a sharp edge has 0.5 or more of its own
_SHARP_SHARE = 0.4  # of the contrast around an edge, which a blurred one does not reach
_NOISE_MULTIPLE = 8  # of the median second difference, which noise alone does not reach
_TEXTURE = 12  # a median second difference above this is more than a sensor's noise
_LEAST_EDGE_CELLS = 4  # of one object
_COLOUR_WEIGHT = 1 / 3  # of an edge in one channel against one in grey, since compression makes steps of colour
_WORD_STROKES, _LINE_STROKES = 3, 6  # the fewest across a word such as REC, and across a line of text
_DARK, _BRIGHT = 50, 215
_FLAT = 40  # an image with less contrast than this, in grey levels, shows nothing even blurred


def blindness(image_bgr: np.ndarray) -> str:
    """Why nothing can be seen in an (H, W, 3) uint8 image, as a sentence; empty if the camera works."""
    cell_px = min(max(max(image_bgr.shape[:2]) // 160, 1), _CELL_PX)
    if min(image_bgr.shape[:2]) < 8 * cell_px or _is_plainly_sharp(image_bgr, cell_px):
        return ""
    rows, columns = (length // cell_px for length in image_bgr.shape[:2])
    image_bgr = image_bgr[: rows * cell_px, : columns * cell_px]
    cells = cv2.medianBlur(cv2.resize(image_bgr, (columns, rows), interpolation=cv2.INTER_AREA), 3)  # no hot pixels
    grey = cv2.cvtColor(cells, cv2.COLOR_BGR2GRAY)
    middle = grey[rows // 4 : -rows // 4]  # burnt-in text is usually above or below it
    in_colour = cv2.convertScaleAbs(np.maximum.reduce(cv2.split(_bends(cells))), alpha=_COLOUR_WEIGHT)
    if _has_edges(image_bgr, np.maximum(_bends(grey), in_colour), cell_px, contrast=int(np.ptp(middle))):
        return ""
    darkest, level, brightest = np.percentile(middle[::2, ::2], [5, 50, 95])
    if level < _DARK and brightest - darkest < _FLAT:
        return "the image is dark and shows nothing: the lens is covered, or there is no light"
    if level > _BRIGHT:
        return "the image is white and shows nothing: the camera is dazzled or overexposed"
    if brightest - darkest < _FLAT:
        return "the image is blank: the lens is covered or fogged, or the driver sends no picture"
    return "the image is too blurred to show objects: the lens is out of focus, wet or dirty"


def _is_plainly_sharp(image_bgr: np.ndarray, cell_px: int) -> bool:
    """Settles nearly every frame of a working camera from a few rows of its middle half."""
    height = len(image_bgr)
    lines = image_bgr[height // 4 : -height // 4 : max(height // 24, 1), ::cell_px, 1]
    return _count_sharp(lines.astype(np.float32, order="C")) >= 3  # more than hot pixels would give


@helper
def _bend(line: np.ndarray, start: int) -> float:
    return abs(line[start] - 2.0 * line[start + 1] + line[start + 2])


@kernel
def _count_sharp(lines: Singles2D) -> int:
    """How many lines have several second differences that stand out among those of all."""
    places, total, count = lines.shape[1] - 2, 0.0, 0
    for row in range(len(lines)):
        for start in range(places):
            total += _bend(lines[row], start)
    least = max(40.0, 5 * total / (len(lines) * places))
    for row in range(len(lines)):
        sharp = 0
        for start in range(places):
            sharp += _bend(lines[row], start) > least
        count += sharp > 3
    return count


def _bends(cells: np.ndarray) -> np.ndarray:
    """The larger second difference, across or down, of each cell that is not on the border."""
    across, down = (cv2.convertScaleAbs(cv2.Sobel(cells, cv2.CV_16S, *order, ksize=1)) for order in ((2, 0), (0, 2)))
    return np.maximum(across, down)[1:-1, 1:-1]


def _has_edges(image_bgr: np.ndarray, bends: np.ndarray, cell_px: int, contrast: int) -> bool:
    noise = float(np.median(bends[::3, ::3]))
    if noise > _TEXTURE:
        return True
    edges = bends > max(_LEAST_STEP, _LEAST_SHARE * contrast, _NOISE_MULTIPLE * noise)
    rows, columns = edges.shape
    reach = columns // 48
    words_joined = cv2.dilate(edges.view(np.uint8), np.ones((3, 2 * reach + 1), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(words_joined)
    for label in np.flatnonzero(np.bincount(labels[edges].astype(int), minlength=count) >= _LEAST_EDGE_CELLS):
        left, top, width, height, _ = stats[label].tolist()
        if width >= columns:  # such as the horizon
            return True
        first_row, end_row = max(top - 1, 0), top + height + 3  # small letters may show only some of their edges
        patch = image_bgr[first_row * cell_px : end_row * cell_px, left * cell_px : (left + width + 2) * cell_px]
        ink = _from_background(patch)
        full = int(ink.max())
        strokes = np.count_nonzero((ink[:, 1:] > full // 2) & (ink[:, :-1] <= full // 2), axis=1).max()
        is_line = width - 2 * reach > 2 * (height - 2)
        if top + height <= rows / 4 or top >= 3 * rows / 4:  # text here may be short, bold, or on a plate of its own
            outline = ink > full // 8  # with its fainter parts, a patterned object is solid
            is_word = height < rows / 7 and strokes >= _WORD_STROKES and _is_thin(outline, 3)
            is_blurred = bends[labels == label].max() <= _SHARP_SHARE * full
            is_object = not (is_word or (is_line and (strokes >= _LINE_STROKES or is_blurred)))
        else:
            is_object = not (is_line and strokes >= _LINE_STROKES and _is_thin(ink > full // 2, 2))
        if is_object:
            return True
    return False


def _from_background(patch_bgr: np.ndarray) -> np.ndarray:
    """(H, W) how far each pixel is from the patch's usual colour, in the channel where that is most."""
    background = np.median(patch_bgr[::2, ::2], axis=(0, 1))
    return np.maximum.reduce(cv2.split(cv2.absdiff(patch_bgr, np.full_like(patch_bgr, background))))


def _is_thin(strokes: np.ndarray, times: int) -> bool:
    """Whether what the mask `strokes` holds is at least so many times as high as any part of it is thick."""
    height = np.count_nonzero(strokes.any(axis=1))
    return not cv2.erode(strokes.view(np.uint8), np.ones((height // times + 1,) * 2, np.uint8)).any()
