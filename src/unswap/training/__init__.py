"""Train classifiers that resist attacks: the methods, the loop that runs them, and the job behind the command."""
