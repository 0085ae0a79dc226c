"""The device, and the other processes when `torchrun` started this one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import distributed

from oftrack_model.errors import OFTrackError, unknown

ValueT = TypeVar("ValueT")


def choose_device(name: str | None) -> torch.device:
    """`cpu`, `cuda` or `cuda:N`; CUDA where there is one if None. Under torchrun each process takes its own GPU."""
    kind, _, number = (name or ("cuda" if torch.cuda.is_available() else "cpu")).partition(":")
    if kind == "cpu":
        return torch.device(kind)
    number = number or os.environ.get("LOCAL_RANK", "0")
    if kind != "cuda" or not number.isdecimal():
        raise unknown("device", str(name), ("cpu", "cuda", "cuda:N"))
    if int(number) >= torch.cuda.device_count():
        raise OFTrackError(f"there is no device cuda:{number}: PyTorch finds {torch.cuda.device_count()} GPUs")
    torch.cuda.set_device(int(number))
    return torch.device(kind, int(number))


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join torchrun's process group, if there is one."""
    if "WORLD_SIZE" not in os.environ or "RANK" not in os.environ:
        yield
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank_and_count() -> tuple[int, int]:
    together = distributed.is_available() and distributed.is_initialized()
    return (distributed.get_rank(), distributed.get_world_size()) if together else (0, 1)


def from_first(value: ValueT) -> ValueT:
    """The first process's `value`, in every process: other machines need not see its files."""
    values = [value]
    if rank_and_count()[1] > 1:
        distributed.broadcast_object_list(values)
    return values[0]
