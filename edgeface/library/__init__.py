"""What `import edgeface` offers, and the command line uses."""
