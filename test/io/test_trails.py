from dataclasses import replace

from oftrack_model.io.trails import Trails


def test_a_trail_is_the_last_second_and_outlives_a_short_absence(tracked):
    trails = Trails()
    for index in range(30):
        trails.update(tracked(index, ids=(2,) if index in (25, 26) else (1, 2)))
    assert trails[1].tolist() == [[15 + index, 25] for index in range(19, 30) if index not in (25, 26)]
    assert trails[99].shape == (0, 2)


def test_ended_tracks_are_forgotten_even_when_the_stamps_stand_still(tracked):
    for stamp_step in (0.1, 0):
        trails = Trails()
        for index in range(300):
            trails.update(replace(tracked(index, ids=(2,) if index else (1, 2)), stamp=index * stamp_step))
        assert (len(trails), len(trails[2])) == (1, 11)
