"""The methods that recover an eye from the two views of its lens: arrays in, arrays out."""
