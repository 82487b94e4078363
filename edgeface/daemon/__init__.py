"""The long-running service: cameras in, MQTT and HTTP out."""
