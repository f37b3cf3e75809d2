"""Which frame of one camera goes with which of the other: arrays in, arrays out."""
