"""From a camera or a file to frames, with the health of each camera.

    source -> decoder -> pacer -> camera

A source opens one kind of camera. The decoder reads every frame, and the pacer converts those worth a look. The camera
runs all this on a thread of its own, keeps the newest frame, and has `health` judge what comes.
"""
