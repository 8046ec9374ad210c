"""Training a decoder to compose: `train.compose`, which makes `composer_learned`."""
