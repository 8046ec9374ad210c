"""The system `composer_first`: put words that the picture supports into a finished caption."""
