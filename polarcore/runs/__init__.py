"""Batches of sessions: claiming result folders, running the stages, progress, and the commands around them."""
