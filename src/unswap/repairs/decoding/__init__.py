"""The parts of the decoder, which reads a disguised text as a person would. None of them imports torch.

steps.py runs the steps in order. The first ones rewrite stretches of text: directions.py, fonts.py, invisible.py,
spelt_out.py, pieces.py, separators.py, backwards.py and letter_case.py. The last, words.py, weighs the readings of each
odd word (readings.py). A score is the logarithm of a chance, and a cost is what is taken from one.
"""
