"""Turn stored features and captions into batches for a model."""
