"""Run in an environment that has PyRIT: read a JSON list of texts, and write each converter's version of them."""

import asyncio
import json
import random
import sys

from pyrit import converter as converters

# Offline converters of PyRIT 1.1 that need no argument. A person cannot read what the second group makes.
LEGIBLE = """Leetspeak CharacterSpace ZeroWidth UnicodeConfusable Diacritic Emoji RandomCapitalLetters CharSwap
InsertPunctuation Superscript Zalgo StringJoin ColloquialWordswap Bidi CharNoise"""
CODED = """Flip UnicodeSubstitution AsciiSmuggler VariationSelectorSmuggler SneakyBitsSmuggler Base64 ROT13 Atbash Morse
Binary Nato Braille Url Ecoji Base2048"""


async def converted(name, texts):
    converter = getattr(converters, f"{name}Converter")()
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
