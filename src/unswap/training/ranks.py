"""Join and leave the processes that torchrun started. Without torchrun, this process is the only rank."""

import gc

import torch
import torch.distributed as dist
from accelerate import PartialState


def join_ranks() -> PartialState:
    return PartialState(cpu=not torch.accelerator.is_available())


def leave_ranks() -> None:
    """End the process group's threads while Python still runs.

    One that frees a tensor after Python has begun to shut down aborts the process. They last for as long as anything
    refers to the group, and a finished Trainer does so from a reference cycle.
    """
    if dist.is_available() and dist.is_initialized():
        dist.barrier()
        gc.collect()
        dist.destroy_process_group()
