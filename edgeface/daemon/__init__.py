"""The long-running service. `service` is the process, `app` puts the parts together, and `loop` follows the frames."""
