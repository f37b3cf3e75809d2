"""The Zarr layout, and the only code that knows it."""
