"""The ideas that everything else is built on. Nothing here needs torch."""
