"""A trained system as one folder, and captioning new pictures with it."""
