"""Faces to scores."""
