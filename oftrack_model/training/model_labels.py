"""Model-labelled tracks: what a tracker found in unlabelled footage, where it is sure enough to learn from."""

import numpy as np

from oftrack_model.formats import Labels

MIN_MEAN_SCORE = 0.5
MIN_DURATION_S = 0.5
MIN_FRAMES = 4


def confident(labels: Labels, fps: float) -> Labels:
    """The tracks that are long and well scored. Labels without scores are not a model's, and are all kept."""
    if np.isin(labels.scores, (0, 1)).all():
        return labels
    labels = labels[labels.ids >= 0]  # a detector's output has no tracks
    _, tracks, lengths = np.unique(labels.ids, return_inverse=True, return_counts=True)
    scores = np.bincount(tracks, labels.scores) / lengths
    return labels[((scores >= MIN_MEAN_SCORE) & (lengths >= max(MIN_FRAMES, MIN_DURATION_S * fps)))[tracks]]
