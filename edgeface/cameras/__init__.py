"""From a camera or a file to frames, with the health of each camera.

    source -> packets -> backlog -> decoder -> pacer -> camera

A source opens one kind of camera, and a thread of its own puts the packets into a backlog as they come. The camera's
thread decodes them, or skips to a keyframe if it is behind, and the pacer picks the frames worth a look. The camera
keeps the newest one, adds the picture of its `detail` if that is wanted, and has `health` judge what comes.
"""
