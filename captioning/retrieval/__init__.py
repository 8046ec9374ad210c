"""RAC's retrieval: entities, the VSE, and prototypes."""
