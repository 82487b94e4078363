"""The household: every change to its people, and keeping the model true to their photos.

`service` is the way in. Each change holds the `lock` and leaves a `request`. `retraining` decides from a `survey` of
the disk whether to train, and in the daemon the `retrainer` does it in a child process.
"""
