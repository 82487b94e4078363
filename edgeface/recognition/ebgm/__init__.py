"""Elastic Bunch Graph Matching (Wiskott, Fellous, Krüger and von der Malsburg, 1997)."""
