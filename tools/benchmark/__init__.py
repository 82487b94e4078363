"""Every speed figure of docs/speed.md: python -m tools.benchmark."""
