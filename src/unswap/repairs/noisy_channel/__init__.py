"""The parts of the `auto` repair, which the fitted repair shares.

A noisy channel takes each word to be either what the writer wrote, or made from another word, its origin. A decoded
text is parsed (parse.py), each word's origins are listed (candidate_index.py) and scored (features.py, weights.py), and
the scores decide the edits (decide.py).
"""
