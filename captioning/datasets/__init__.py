"""Data sets: reading caption files, finding their pictures, and storing both for the pipeline.

Every caption file is read in three steps, which `caption_files.py` calls in order:

1. `formats/` opens the file as rows, with one reader for each file format.
2. `keys/` chooses which key of a row names the image, and which keys hold its captions.
3. `records/` builds a `CaptionRecord` from each row.

`prepare.py` stores a data set as tables (`dataset.py`). The data set is one of `published/`,
the generated `scenes/`, or a user's own (`own.py`).
"""
