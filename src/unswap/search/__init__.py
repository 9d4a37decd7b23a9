"""What every attack is built from: its state, the referee, and the shared ways of searching."""
