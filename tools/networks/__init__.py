"""Training for the three shipped networks. models/README.md gives the commands."""
