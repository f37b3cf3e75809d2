"""The default method: the paper's model, with priors that reach across frames."""
