"""English: its word lists, its WordNet table and its built-in lexicon."""
