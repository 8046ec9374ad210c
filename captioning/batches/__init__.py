"""From stored features and captions to a model's batches."""
