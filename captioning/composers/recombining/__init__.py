"""The system `composer_learned` (`train.compose`): train on captions with swapped words."""
