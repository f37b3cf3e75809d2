"""A local page for looking at the lenses' outlines and correcting them."""
