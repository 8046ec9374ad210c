"""The editor of `composer_first`: it drafts a caption, then puts in what the picture is sure of."""
