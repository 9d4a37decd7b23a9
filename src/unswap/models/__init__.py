"""The models that unswap runs: victims, the masked language model and the sentence encoder."""
