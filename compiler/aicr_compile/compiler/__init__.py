"""Values in, a bundle out. pipeline.py names the stages in order."""
