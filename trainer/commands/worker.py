"""The server of `core.runtime.worker_protocol`: runs generators on torch until its input ends."""

import argparse
import os
import sys

import torch

from spgan_addon.core.common.container import NamedArrays
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.model_file import select_by_prefix
from spgan_addon.core.models.registry import decode_model
from spgan_addon.core.runtime import worker_protocol
from spgan_addon.core.runtime.runner import Runner

from ..inference import TorchRunner
from ..training.device import DeviceContext


def _run_operation(runner: Runner, operation: str, arrays: NamedArrays) -> NamedArrays:
    match operation:
        case worker_protocol.BATCH_OPERATION:
            return {"outputs": runner.run_batch(arrays["inputs"])}
        case worker_protocol.SUBSET_OPERATION:
            return {"outputs": runner.run_on_subset(arrays["latents"], arrays["indices"])}
        case worker_protocol.STATISTICS_OPERATION:
            return runner.compute_statistics(arrays["latent"])
        case worker_protocol.POINTS_OPERATION:
            statistics = select_by_prefix(worker_protocol.STATISTICS_PREFIX, arrays)
            points = runner.run_at_points(arrays["latent"], arrays["sphere_points"], statistics)
            return {"outputs": points}
    raise SpganError(f"unknown worker operation {operation!r}; upgrade the trainer")


@torch.inference_mode()
def run_command(arguments: argparse.Namespace) -> None:
    """Reply to the requests on stdin, on the device `arguments.device`."""
    # Redirect stdout to stderr, so that a library's output cannot corrupt the replies.
    reply_stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requires_gpu = arguments.device == "gpu"
    context = DeviceContext("auto" if requires_gpu else arguments.device)
    if requires_gpu and context.device.type == "cpu":
        raise SpganError("this PyTorch finds no GPU")
    reply_fields = {"device": context.get_description(), "operations": worker_protocol.OPERATIONS}
    runners: dict[str, Runner] = {}
    while True:
        try:
            fields, arrays = worker_protocol.read_message(sys.stdin.buffer)
        except EOFError:
            return
        if "model" in arrays:
            model = decode_model("model", arrays["model"].tobytes(), "the model")
            runners[fields["model"]] = TorchRunner(model, context.device)
        reply_arrays = {}
        if "model" in fields:
            operation = fields.get("operation", worker_protocol.BATCH_OPERATION)
            reply_arrays = _run_operation(runners[fields["model"]], operation, arrays)
        worker_protocol.write_message(reply_stream, reply_fields, reply_arrays)
