"""Run work on several processes or machines, with Ray."""
