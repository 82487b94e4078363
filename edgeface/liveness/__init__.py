"""Whether a face is a person's, or a picture of one. docs/liveness.md has the method and the figures."""
