"""From a question and its documents to windows, and from their logits to ranked spans."""
