"""The job behind `unswap train`: a model and a labelled file in, an ordinary checkpoint out."""
