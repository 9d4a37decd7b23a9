"""The job behind `unswap fit`: unlabelled text in, a repair for its domain out."""
