"""The node on MQTT: `publisher` says what goes on which of the `topics`, and `link` gets it to the broker."""
