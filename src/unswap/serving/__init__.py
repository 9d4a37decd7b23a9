"""The server behind `unswap serve`."""
