"""From token ids to logits: a tuned CPU graph for the BERT family, and torch for the rest."""
