"""Run attacks on examples, store what happens, and work out the figures."""
