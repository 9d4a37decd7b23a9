"""Write the WordNet table that ships in the package, from the folder of WordNet's data files."""

import json
import lzma
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from unswap.language.build.wordnet_source import ANTONYM, PARTS, Database
from unswap.language.english.language import ENGLISH
from unswap.language.english.wordnet import BITS, TABLE

USUAL = 0.2  # a tag is kept if it is at least this share as frequent as the word's commonest


def usual_tags(database: Database) -> dict[str, int]:
    tags = dict.fromkeys(sorted(ENGLISH.stop_words), BITS["FUNCTION"])
    for form, senses in database.senses.items():
        totals: dict[str, float] = defaultdict(float)
        for sense in senses:
            if not (form in ENGLISH.stop_words and sense.tag.startswith("N")):  # "in" is rarely an inch
                totals[sense.tag] += sense.frequency
        if totals:
            least = USUAL * max(totals.values())
            tags[form] = sum(BITS[tag] for tag, total in totals.items() if total >= least)
    return tags


def table(database: Database) -> dict[str, Any]:
    """What `WordNet` reads."""
    exceptions = {part: {form: bases for form, *bases in database.lines(f"{name}.exc")} for part, name in PARTS.items()}
    poles = database.poles
    return {
        "parts": "".join(synset.part for synset in database.synsets),
        "lemmas": [" ".join(synset.lemmas) for synset in database.synsets],
        "exceptions": exceptions,
        "poles": poles,
        "opposed": sorted({(poles[synset], poles[antonym]) for synset, antonym in database.linked(ANTONYM)}),
        "tags": usual_tags(database),
    }


written = json.dumps(table(Database(Path(sys.argv[1]))), separators=(",", ":"))
TABLE.write_bytes(lzma.compress(written.encode()))
