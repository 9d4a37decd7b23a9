"""An unswap model, defended or not, as TextAttack's victim. Run this in TextAttack's environment:

UNSWAP_VICTIM="path/to/unswap victim MODEL --repair auto" textattack attack --model-from-file THIS_FILE ...

The model runs in a process of its own, because TextAttack needs transformers 4 and unswap needs 5.
"""

import json
import os
import shlex
from subprocess import PIPE, Popen

import numpy as np
from textattack.models.wrappers import ModelWrapper


class Victim(ModelWrapper):
    def __init__(self, command: str) -> None:
        self.model = Popen(shlex.split(command), stdin=PIPE, stdout=PIPE)

    def __call__(self, texts: list) -> np.ndarray:
        self.model.stdin.write(json.dumps(list(texts)).encode() + b"\n")
        self.model.stdin.flush()
        return np.array(json.loads(self.model.stdout.readline()))


model = Victim(os.environ["UNSWAP_VICTIM"])
