"""The system `composer`: predict a noun and its modifiers, and make a caption start with them."""
