"""The programs that make models/ and the figures in docs/."""

from edgeface import process

process.claim()
