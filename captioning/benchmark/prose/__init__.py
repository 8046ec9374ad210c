"""What a chat model's answer says: several sentences, Markdown, pronouns and denials."""
