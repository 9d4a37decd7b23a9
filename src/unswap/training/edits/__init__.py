"""The edits that `swaps` trains on, made to token ids."""
