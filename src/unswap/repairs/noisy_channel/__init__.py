"""The parts of the `auto` repair, which the fitted repair shares."""
