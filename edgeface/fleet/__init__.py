"""One household on many devices. docs/household.md describes the protocol.

The daemon comes in by `joining`. Each `member` has a `line` to the broker, over which `messages` go in the `sealing` of
the household's password. The `hub` offers its `shelf`, and keeps the `registry` of devices. A `satellite` asks through
its `caller`, acts on the answer in `erasure` and `intake`, and keeps what it must not lose in its `memory`.
"""
