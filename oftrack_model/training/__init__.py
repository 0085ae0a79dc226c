"""Training and adapting the networks."""
