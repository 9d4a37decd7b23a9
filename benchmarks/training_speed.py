"""Time a MAWP step beside a plain eager fp32 transcription of the algorithm, and measure peak memory.

Both sides train on the same data. The transcription takes them in random batches and unswap in length groups,
as `unswap train` does. Each variant runs in a process of its own, so that peak memory is its own.
"""

import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch
from common import arguments, rows
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import unswap
from unswap.training.methods import METHODS


def transcription(model, batch, lasting, steps=10, alpha=0.03, sigma=0.05, eta=1e-5, eta2=2e-5):
    weights = [weight for weight in model.parameters() if weight.dim() > 1]
    start = [weight.detach().clone() for weight in weights]
    mask = batch["attention_mask"]
    rest = {name: value for name, value in batch.items() if name != "input_ids"}
    delta = torch.empty(*mask.shape, model.config.hidden_size, device=mask.device).uniform_(-sigma, sigma)
    delta = delta * mask[..., None] / (mask.sum(1) * delta.shape[2]).sqrt()[:, None, None]

    def loss():
        return model(inputs_embeds=model.get_input_embeddings()(batch["input_ids"]) + delta, **rest).loss

    for _ in range(steps):
        for weight, d in zip(weights, torch.autograd.grad(loss(), weights)):
            weight.data += eta * weight.data.norm() * d / (d.norm() + 1e-12)
        delta.requires_grad_()
        (loss() / steps).backward()
        delta = (delta + alpha * delta.grad / delta.grad.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).detach()
    for index, (weight, before) in enumerate(zip(weights, start)):
        summed = weight.data - before
        old = lasting.get(index, torch.zeros_like(before))
        new = summed + old * summed.norm() / (old.norm() + 1e-12)
        lasting[index] = new * (eta2 * before.norm() / (new.norm() + 1e-12)).clamp(max=1)
        weight.data.copy_(before)
    return weights


def measure(args, variant):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSequenceClassification.from_pretrained(args.model).to(device).train()
    examples = [dict(tokenizer(r["text"]), labels=r["label"]) for r in rows(args.data / "sst2/sentences.jsonl.gz")]
    examples.sort(key=lambda example: len(example["input_ids"]))
    # Batches at evenly spaced quantiles of length stand for an epoch of length groups.
    starts = [int((index + 0.5) / args.steps * len(examples)) - 16 for index in range(args.steps)]
    batches = [examples[start : start + 32] for start in starts]
    if variant == "transcription":
        mixed = random.Random(0).sample(examples, 32 * args.steps)
        batches = [mixed[start : start + 32] for start in range(0, len(mixed), 32)]
    training = None if variant == "transcription" else unswap.Training(model, METHODS[variant])
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5, fused=training is not None)
    lasting = {}
    for index, batch in enumerate([examples[:2], *batches]):  # the first allocates the optimizer's state
        if index == 1:
            clock = time.perf_counter()
        batch = tokenizer.pad(batch, return_tensors="pt").to(device)
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda" and training is not None):
            weights = training.backward(batch) if training else transcription(model, batch, lasting)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()
        optimizer.step()
        if training:
            training.after_step()
        else:
            for number, weight in enumerate(weights):
                weight.data -= lasting[number]
        optimizer.zero_grad()
    peak = torch.cuda.max_memory_allocated() if device == "cuda" else 1e3 * resource.getrusage(0).ru_maxrss
    return (time.perf_counter() - clock) / args.steps, peak / 1e9


if __name__ == "__main__":
    args = arguments(__doc__, model="sentence-transformers/all-MiniLM-L6-v2", steps=4)
    times = {}
    peaks = {}
    for variant in "transcription", "plain", "mawp", "mawp-fast":
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, peak = pool.submit(measure, args, variant).result()
        times[variant] = seconds
        peaks[variant] = peak
        line = f"{variant}: {seconds:.2f} s a step, peak {peak:.2f} GB"
        if "mawp" in variant:
            line += f", {times['transcription'] / seconds:.2f} times as fast, {peak / peaks['plain']:.2f} of plain"
        print(line, flush=True)
