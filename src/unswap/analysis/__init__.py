"""The MAWP paper's analyses of why a model resists attack, each as numbers and a picture."""
