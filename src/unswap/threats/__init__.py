"""What an attacker may do. A threat, like each published recipe, is a list of constraints. No torch."""
