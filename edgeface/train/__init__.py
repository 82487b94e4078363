"""Photos to a model."""
