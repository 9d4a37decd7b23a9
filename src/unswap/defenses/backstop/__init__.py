"""The backstop: a second, small guard that padding and disguises cannot talk out of flagging a text."""
