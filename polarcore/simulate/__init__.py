"""A simulated rig: footage with known truth, formed from geometry and sharing no code with the inference."""
