"""Evidence about rewards: what one will teach, how it can be gamed, and how judges compare."""
