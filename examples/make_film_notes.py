"""Write film_notes.csv, the tutorial's data: short reviews put together from the phrases below.

A model wrote the phrases and sorted them into praise and blame, so the rows are model-labelled.
"""

import csv
from pathlib import Path
from random import Random

ROWS_OF_EACH_LABEL = {"train": 160, "test": 20}

PARTS = ["acting", "script", "music", "story", "dialogue", "ending", "direction", "photography", "cast", "pacing"]
OPINIONS = {
    "negative": ["terrible", "boring", "awful", "stupid", "dull", "ugly", "clumsy", "tedious", "lifeless", "weak"],
    "positive": ["wonderful", "charming", "great", "funny", "clever", "lovely", "superb", "moving", "fresh", "strong"],
}
# The two splits share their words, but no frame.
FRAMES = {
    "train": [
        "The {part} is {opinion}, and the {other_part} is {other_opinion}.",
        "I found the {part} {opinion} and the {other_part} {other_opinion}.",
        "With its {opinion} {part}, the whole film feels {other_opinion}.",
        "We all thought that the {part} was {opinion}.",
        "This remake is {opinion}, thanks to its {other_opinion} {part}.",
        "From the first scene, the {part} is {opinion}.",
        "Her new film is {opinion} and {other_opinion}.",
        "The sequel has {opinion} {part} from start to finish.",
    ],
    "test": [
        "What stays with me is the {opinion} {part}.",
        "My friends called the {part} {opinion}, and the {other_part} {other_opinion}.",
        "For two hours the {part} is {opinion} and {other_opinion}.",
        "Even on a small screen, the {part} seemed {opinion}.",
    ],
}


def sentences(frames: list[str], opinions: list[str], count: int, rng: Random) -> list[str]:
    found = set()
    while len(found) < count:
        part, other_part = rng.sample(PARTS, 2)
        opinion, other_opinion = rng.sample(opinions, 2)
        frame = rng.choice(frames)
        found.add(frame.format(part=part, other_part=other_part, opinion=opinion, other_opinion=other_opinion))
    return sorted(found)


def main() -> None:
    rng = Random(0)
    rows = []
    for split, count in ROWS_OF_EACH_LABEL.items():
        for label, opinions in OPINIONS.items():
            rows += [(text, label, split) for text in sentences(FRAMES[split], opinions, count, rng)]
    rng.shuffle(rows)
    with Path(__file__).with_name("film_notes.csv").open("w", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([("text", "label", "split"), *rows])


if __name__ == "__main__":
    main()
