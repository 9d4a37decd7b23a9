"""The model card of a trained classifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from unswap.core.text import encodable

_TEMPLATE = """---
{{ card_data }}
---

# A text classifier trained with unswap

{% for name, value in facts.items() %}- {{ name }}: `{{ value | replace("`", "") }}`
{% endfor %}
{% for line in report %}    {{ line }}
{% endfor %}
It loads with `transformers` alone. Training is no guarantee against attack: measure it with `unswap audit`.
"""


def model_card(settings: dict[str, Any], labels: Sequence[str], report: Sequence[str]) -> ModelCard:
    base = settings["model"]
    is_local = Path(base).exists()  # a card gets published, so it keeps no local path
    data = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-classification",
        base_model=None if is_local else base,
        tags=["unswap", "adversarial-training"],
    )
    facts = {
        "Started from": Path(base).name if is_local else base,
        "Labels": ", ".join(labels),
        "Method": settings["method"],
        "Epochs": settings["epochs"],
        "Learning rate": settings["learning_rate"],
        "Seed": settings["seed"],
    }
    card = ModelCard.from_template(data, template_str=_TEMPLATE, facts=facts, report=report)
    return ModelCard(encodable(card.content))  # a label may hold half of an emoji
