"""The compositional benchmark: concepts, matching, and held-out splits."""
