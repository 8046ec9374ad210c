"""Our own three methods for saying pairs that training never showed. docs/composer.md has each.

`recombining` (the system `composer_learned`) trains on captions whose words have been swapped.
`planning` (`composer`) predicts a noun and its modifiers, and makes a caption start with them.
`rewriting` (`composer_first`) puts the words that the picture supports into the model's best caption.
"""
