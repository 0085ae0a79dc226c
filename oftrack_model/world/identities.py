"""One ID for each object, whichever cameras see it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oftrack_model.assignment import best_pairs

Track = tuple[str, int]  # a camera's name, and the ID of one of its tracks

_FORGET_S = 120.0  # longer than a tracker keeps a lost track
_EVIDENCE_S = 0.5  # how long the comparison of two tracks is remembered
_LOYALTY = 2.5  # log-odds in favour of leaving two tracks together


@dataclass
class _Membership:
    object_id: int
    since_s: float
    seen_s: float


class Identities:
    def __init__(self, first_id: int) -> None:
        self.next_id = first_id
        self._members: dict[Track, _Membership] = {}
        self._evidence: dict[frozenset[Track], tuple[float, float, float]] = {}  # mean log-odds, their weight, time
        self._now_s = self._swept_s = 0.0  # on a clock that never jumps

    def of(self, tracks: Sequence[Track]) -> list[int]:
        return [self._members[track].object_id for track in tracks]

    def forget(self, camera: str) -> None:
        self._members = {track: each for track, each in self._members.items() if track[0] != camera}

    def update(self, own: Sequence[Track], others: Sequence[Track], log_odds: np.ndarray) -> None:
        """`own` are one camera's tracks, and `log_odds` says how likely each is the same object as each of `others`."""
        partners: dict[int, list[int]] = {}
        for column, identity in enumerate(self.of(others)):
            partners.setdefault(identity, []).append(column)
        matches = self._match(own, others, log_odds, partners) if own and others else {}
        taken = set(matches.values())
        # The longest-standing member comes first, so that it keeps the ID if a lost track comes back to claim it too.
        for row in sorted(range(len(own)), key=lambda row: self._since_s(own[row])):
            track, identity = own[row], matches.get(row, 0)
            mine = self._members[track].object_id if track in self._members else 0
            shared = [others[column] for column in partners.get(mine, ())]
            if identity and mine and mine < identity and not shared and mine not in taken:
                self._rename([others[column] for column in partners[identity]], mine)  # the older ID lives on
                identity = mine
            elif not identity and mine not in taken:
                identity = mine
                if shared and self._since_s(track) < min(self._since_s(each) for each in shared):
                    self._rename(shared, self._new_id())
                elif shared:
                    identity = 0
            if not identity or identity != mine:
                self._rename([track], identity or self._new_id())
            self._members[track].seen_s = self._now_s
            taken.add(self._members[track].object_id)

    def _match(
        self,
        own: Sequence[Track],
        others: Sequence[Track],
        log_odds: np.ndarray,
        partners: dict[int, list[int]],
    ) -> dict[int, int]:
        """The object of the other cameras that each row is, if any."""
        log_odds = np.maximum(log_odds, -3 * _LOYALTY)
        mine = np.array([self._members[track].object_id if track in self._members else 0 for track in own])
        together = mine[:, None] == np.array(self.of(others))
        for row, column in zip(*np.nonzero(together | (log_odds > -2 * _LOYALTY))):
            pair = frozenset((own[row], others[column]))
            mean, weight, then_s = self._evidence.get(pair, (0.0, 0.0, self._now_s))
            weight = weight * np.exp((then_s - self._now_s) / _EVIDENCE_S) + 1
            log_odds[row, column] = mean + (log_odds[row, column] - mean) / weight
            self._evidence[pair] = log_odds[row, column], weight, self._now_s
        log_odds += _LOYALTY * together
        scores = np.column_stack([log_odds[:, columns].max(axis=1) for columns in partners.values()])
        identities = list(partners)
        return {row: identities[column] for row, column in zip(*best_pairs(scores))}

    def _since_s(self, track: Track) -> float:
        return self._members[track].since_s if track in self._members else self._now_s

    def _rename(self, tracks: Sequence[Track], identity: int) -> None:
        self._members |= {track: _Membership(identity, self._now_s, self._now_s) for track in tracks}

    def _new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def advance(self, seconds: float) -> None:
        self._now_s += seconds
        if self._now_s - self._swept_s > 2:
            self._swept_s = self._now_s
            self._members = {
                track: each for track, each in self._members.items() if self._now_s - each.seen_s < _FORGET_S
            }
            self._evidence = {
                pair: each for pair, each in self._evidence.items() if self._now_s - each[2] < 4 * _EVIDENCE_S
            }
