"""From a camera or a file to frames, with the health of each camera."""
