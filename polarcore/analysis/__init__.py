"""Measures of a result that need no reference, the verdict, and the reports and figures that show them."""
