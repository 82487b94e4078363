"""Frames over time to events. Nothing here does I/O or reads a clock.

    frame -> tracker -> Track -> observer -> Observation -> visits -> Notice

`watcher` joins the three stages, and is the place to start reading. `policy` holds their numbers.
"""
