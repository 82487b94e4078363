"""The household: every change to its people, and keeping the model true to their photos.

`service` is the way in. Each change holds the `lock` and leaves a `request`. One that takes several steps is first
noted in the `journal`, from which `recovery` finishes it after a kill or a full disk. `retraining` decides from a
`survey` of the disk whether to train, and in the daemon the `retrainer` does it in a child process.
"""
