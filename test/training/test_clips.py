import numpy as np

from oftrack_model.training.clips import ClipSampler
from oftrack_model.training.footage import labelled


def test_frames_are_one_to_three_apart_with_their_times(footage, tiny):
    clips = ClipSampler(footage, tiny(batch=40))[0]
    intervals = np.abs(np.diff(clips.frames))
    assert set(intervals.ravel()) == {1, 2, 3}
    np.testing.assert_allclose(np.diff(clips.times), intervals / 30, atol=1e-6)


def test_a_batch_depends_on_seed_rank_and_step_alone(footage, tiny):
    sampler = ClipSampler(footage, tiny())
    first, others = sampler[5], [sampler[6], ClipSampler(footage, tiny(), 1)[5], ClipSampler(footage, tiny(seed=1))[5]]
    np.testing.assert_equal(sampler[5], first)
    assert not any(np.array_equal(other.views, first.views) for other in others)


def test_unlabelled_footage_gives_moved_stills_or_real_motion_for_cycles(footage, tiny):
    unlabelled = [labelled("video", 30, footage[0].images, None)]
    stills, cycles = (ClipSampler(unlabelled, tiny(cycle_weight=weight))[0] for weight in (0, 1))
    assert not np.diff(stills.frames).any() and stills.present.any() and np.diff(stills.views, axis=1).any()
    assert np.diff(cycles.frames).all() and not cycles.present.any()


def test_a_sequence_shorter_than_a_clip_repeats_frames(footage, tiny):
    short = labelled("short", 30, footage[0].images[:3], footage[0].labels[footage[0].labels.frames < 3])
    assert set(ClipSampler([short], tiny(frames=8))[0].frames.ravel()) == {0, 1, 2}
