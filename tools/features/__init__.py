"""The recipe of the feature network and its cohort. models/README.md gives the commands."""
