"""What talks to a live service: starting one, timing it, watching it."""
