"""One file a stage. Each declares its blocks, and what they read and write; the engine does the rest."""
