"""Step 2 of reading captions: choose the keys that name the image and hold its captions."""
