"""Enhancing frames as they arrive: sources, the causal driver, outputs, and the page for setting up the rig."""
