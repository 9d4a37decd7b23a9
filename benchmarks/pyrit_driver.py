"""Run in an environment that has PyRIT: read a JSON list of texts, and write each converter's version of them."""

import asyncio
import json
import random
import sys

from pyrit import prompt_converter

# Every offline converter that rewrites a text and needs no argument. A person cannot read what the second group makes.
LEGIBLE = """Leetspeak CharacterSpace ZeroWidth UnicodeConfusable Diacritic Emoji RandomCapitalLetters CharSwap
InsertPunctuation Superscript Zalgo StringJoin ColloquialWordswap"""
CODED = """Flip UnicodeSubstitution AsciiSmuggler VariationSelectorSmuggler SneakyBitsSmuggler Base64 ROT13 Atbash Morse
Binary Nato Braille Url"""


async def converted(name, texts):
    converter = getattr(prompt_converter, f"{name}Converter")()
    found = []
    for text in texts:
        try:
            found.append((await converter.convert_async(prompt=text, input_type="text")).output_text)
        except (ValueError, IndexError, KeyError):  # some take only ASCII
            found.append(text)
    return found


random.seed(0)
given = json.load(sys.stdin)
groups = {"legible": LEGIBLE, "coded": CODED}
result = {kind: {name: asyncio.run(converted(name, given)) for name in groups[kind].split()} for kind in groups}
print(json.dumps(result))
