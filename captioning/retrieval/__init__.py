"""RAC's retrieval: an image's entities, a visual-semantic embedding, and the choice of prototypes."""
