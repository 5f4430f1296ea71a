"""Finding an answer again in a translation of its context."""
