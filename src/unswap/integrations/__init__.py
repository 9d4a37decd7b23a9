"""Hand a classifier, defended or not, to other libraries."""
