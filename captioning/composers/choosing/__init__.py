"""The search `mbr`: sample many captions, and choose the one that agrees best with the rest."""
