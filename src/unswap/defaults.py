"""Defaults that the command's help shows. They are kept apart from their settings, whose modules load torch."""

AUDIT_SAMPLE = 200  # texts
MAX_CLEAN_LOSS = 0.01  # that hardening may cost
THREAT = "natural"
MASK_DEFENSE_ALPHA = 2.0
MASK_DEFENSE_EDITS = 3
MAX_CALLS = 1000  # to an HTTP endpoint
RATE_LIMIT = 10.0  # calls a second
HOST = "127.0.0.1"
PORT = 8080
