"""Time the ways to run a classifier on this CPU, and their start-up. Needs onnx, onnxruntime and openvino."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from common import DISTILBERT, arguments, rows, timed

import unswap
from unswap.runtime.packing import batches

args = arguments(__doc__, model=DISTILBERT, n=300, only=["all"])
texts = [row["text"] for row in rows(args.data / "sst2/validation.jsonl.gz")[: args.n]]
loaded, folder = unswap.load(args.model), tempfile.TemporaryDirectory()
tokens = loaded.runner.tokenize(texts)
groups = list(batches([len(row.ids) for row in tokens], 768))
padded = [loaded.runner.padded([tokens[index] for index in group]) for group in groups]
padded = [{name: batch[name] for name in ("input_ids", "attention_mask")} for batch in padded]
order = np.argsort(np.concatenate(groups))


def over_batches(forward):
    return lambda: np.concatenate([forward({k: v.numpy() for k, v in batch.items()}) for batch in padded])[order]


def exported():
    path, names = Path(folder.name, "model.onnx"), list(padded[0])
    axes = {name: {0: "rows", 1: "tokens"} for name in names}
    torch.onnx.export(loaded.model, (), path, kwargs=padded[0], input_names=names, dynamic_axes=axes, dynamo=False)
    return path


def onnx_runtime(int8):
    from onnxruntime import InferenceSession, quantization

    path = exported()
    if int8:
        quantization.quantize_dynamic(path, path := path.with_name("int8.onnx"), ["MatMul"], True, reduce_range=True)
    session = InferenceSession(path)
    return over_batches(lambda batch: session.run(None, batch)[0])


def openvino():
    from openvino import Core

    compiled = Core().compile_model(exported(), "CPU")
    return over_batches(lambda batch: compiled(batch)[0])


def lean(precision, compiled=False):
    model = unswap.load(loaded.model, loaded.tokenizer, precision=precision)
    model.describe()
    if compiled:  # only the quantising: Inductor takes the integer product only with frozen weights
        from unswap.runtime.linear import Int8Linear

        Int8Linear.quantize = torch.compile(Int8Linear.quantize, dynamic=True)
        model.fast_logits(texts[:40])
    return lambda: model.fast_logits(texts)


BACKENDS = {
    "transformers fp32": lambda: lambda: loaded.logits(texts),
    "unswap fp32": lambda: lean("fp32"),
    "unswap int8": lambda: lean("int8"),
    "ONNX Runtime fp32": lambda: onnx_runtime(False),
    "ONNX Runtime int8": lambda: onnx_runtime(True),
    "OpenVINO fp32": openvino,
    "unswap int8, torch.compile": lambda: lean("int8", True),
}
expected = loaded.logits(texts)
for name, start in BACKENDS.items():
    if args.only == ["all"] or name in args.only:
        forward, startup = timed(start)
        logits, seconds = min((timed(forward) for _ in range(2)), key=lambda result: result[1])
        error = np.abs(np.diff(logits - expected))
        print(f"{name:28} start {startup:5.1f} s {len(texts) / seconds:5.0f} texts/s", end=" ")
        print(f"  margin error: median {np.median(error):.3f}, largest {error.max():.2f}", flush=True)
