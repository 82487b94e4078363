"""Measuring the methods, on a user's own photos and on public sets."""
