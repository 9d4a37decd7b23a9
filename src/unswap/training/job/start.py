"""Prepare the model that training starts from."""

from typing import Any, cast

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification
from transformers.pytorch_utils import Conv1D

from unswap.data.examples import Examples
from unswap.data.label_sets import labels_to_learn
from unswap.data.labels import check_label_order
from unswap.errors import InputError
from unswap.models.hub import NEW_HEAD, load_model, loading
from unswap.models.huggingface import MULTI_LABEL, HuggingFaceClassifier, scores_each_label
from unswap.training.job.rows import rows_of, sample

ROWS_TO_CHECK_ORDER = 64
_XLNET_HEAD = ("sequence_summary", "logits_proj")


def load_config(name: str) -> Any:
    with loading(name):
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def starting_model(name: str, tokenizer: Any, examples: Examples) -> tuple[Any, list[str]]:
    """A fine-tuned classifier keeps its head and label order. Any other model gets a head for the file's labels.

    A multi-label model's `problem_type` is set, which makes its loss binary cross-entropy.
    """
    config = load_config(name)
    is_fine_tuned = any(kind.endswith("ForSequenceClassification") for kind in config.architectures or ())
    if is_fine_tuned:
        if config.num_labels < 2 or config.problem_type == "regression":
            raise InputError(f"{name} does not have one logit for each class. Start from its base model.")
        multi_label = scores_each_label(config)
        labels = [config.id2label[index] for index in range(config.num_labels)]
        model = load_model(AutoModelForSequenceClassification, name, dtype=torch.float32)
    else:
        multi_label = examples.has_label_sets
        labels = labels_to_learn(examples) if multi_label else examples.classes()
        model = load_model(
            AutoModelForSequenceClassification,
            name,
            may_lack=(*NEW_HEAD, *_XLNET_HEAD),
            dtype=torch.float32,
            id2label=dict(enumerate(labels)),
            label2id={label: index for index, label in enumerate(labels)},
        )
    _agree_on_padding(name, model, tokenizer)
    if multi_label:
        model.config.problem_type = MULTI_LABEL
    elif is_fine_tuned and not examples.label_map:
        _check_order(HuggingFaceClassifier(model, tokenizer), examples)
    return model, labels


def with_lora(model: Any, rank: int) -> Any:
    """Adapters on the base model's linear layers. The head is trained whole."""
    try:
        from peft import LoraConfig, get_peft_model
    except ImportError:
        raise InputError("--lora needs unswap's 'peft' extra.") from None
    layers = {
        name: module
        for name, module in model.base_model.named_modules(prefix=model.base_model_prefix)
        if isinstance(module, torch.nn.Linear | Conv1D)
    }
    head = [name for name, part in model.named_children() if part is not model.base_model and list(part.parameters())]
    config = LoraConfig(
        task_type="SEQ_CLS",
        r=rank,
        lora_alpha=2 * rank,
        target_modules=list(layers),
        modules_to_save=head,
        fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),  # GPT-2 stores them transposed
    )
    return get_peft_model(model, config)


def _agree_on_padding(name: str, model: Any, tokenizer: Any) -> None:
    """Decoders come without a padding token, and their heads find a text's last token by it."""
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    if tokenizer.pad_token is None:
        raise InputError(f"The tokenizer of {name} has no token to pad with. Set its pad_token, and save it again.")
    model.config.get_text_config().pad_token_id = tokenizer.pad_token_id


def _check_order(classifier: HuggingFaceClassifier, examples: Examples) -> None:
    """Training on labels in the wrong order would give a model whose label names lie."""
    every_row = rows_of(examples, classifier.labels, classifier.tokenizer)
    spellings = {row: example.label for row, example in zip(every_row, examples.drawn)}
    rows = sample(every_row, ROWS_TO_CHECK_ORDER)
    predicted = classifier.logits([row.text for row in rows]).argmax(1).tolist()
    truth = [cast(int, row.label) for row in rows]
    check_label_order(truth, predicted, classifier.labels, [spellings[row] for row in rows])
