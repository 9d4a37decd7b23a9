"""Write messages.csv, the README's data: text messages put together from the phrases below.

A model wrote the phrases and sorted them into spam and ordinary messages, so the rows are model-labelled.
"""

import csv
from itertools import product
from pathlib import Path
from random import Random

ROWS = {"train": {"spam": 150, "ham": 450}, "test": {"spam": 50, "ham": 150}}

# A message has one phrase of each of its label's lists.
PHRASES = {
    "spam": [
        [
            "Congratulations!",
            "Urgent notice!",
            "Final reminder.",
            "Dear customer,",
            "Good news!",
            "Last chance!",
            "Exclusive offer.",
            "Hello!",
        ],
        [
            "You have won a cash prize.",
            "Your number was selected for a holiday voucher.",
            "A free phone upgrade is waiting.",
            "Your loan is approved with no credit check.",
            "You are owed a tax refund.",
            "Your account will be suspended.",
            "We have a bonus of free spins for you.",
            "Your parcel is held until a fee is paid.",
            "Earn thousands a week from home.",
        ],
        [
            "Reply YES to claim.",
            "Click the link to confirm your details.",
            "Call our hotline now.",
            "Text WIN before midnight.",
            "Send your card number to collect.",
            "Sign up today, terms apply.",
            "Verify your password here.",
        ],
    ],
    "ham": [
        [
            "Hi!",
            "Hello!",
            "Morning.",
            "Good news!",
            "Sorry for the late reply.",
            "Thanks for yesterday.",
            "Hey, it's me.",
            "Just a reminder.",
            "Hope you are well.",
        ],
        [
            "The train is running late again.",
            "I left your keys on the kitchen table.",
            "We are having pasta for dinner.",
            "The meeting has moved to Thursday.",
            "Our team won the match.",
            "Your parcel came this morning.",
            "I am free after lunch.",
            "The garden looks lovely in this weather.",
            "Mum says the little one is feeling better.",
            "I finished the book that you lent me.",
            "The library closes early this week.",
            "We got home from our holiday last night.",
        ],
        [
            "See you soon.",
            "Call me when you can.",
            "Shall we walk there together?",
            "Let me know what you think.",
            "Can you bring some milk?",
            "Talk tomorrow.",
            "Have a nice evening.",
            "I will text you from the station.",
            "Give my love to everyone.",
        ],
    ],
}


def main() -> None:
    rng = Random(0)
    rows = []
    for label, lists in PHRASES.items():
        unused = [" ".join(phrases) for phrases in product(*lists)]
        rng.shuffle(unused)
        for split, counts in ROWS.items():
            rows += [(unused.pop(), label, split) for _ in range(counts[label])]
    rng.shuffle(rows)
    with Path(__file__).with_name("messages.csv").open("w", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([("text", "label", "split"), *rows])


if __name__ == "__main__":
    main()
