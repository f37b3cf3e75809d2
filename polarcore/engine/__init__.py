"""Plans, withdraws and runs blocks of work. It knows nothing of glasses or video."""
