"""Colour, and operations on stacks of pictures, for every other package."""
