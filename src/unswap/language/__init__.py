"""What is known about words: vectors, WordNet, stop lists and typos."""
