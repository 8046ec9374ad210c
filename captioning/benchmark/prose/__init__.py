"""The default rule for which pairs a text says: sentences, tags, phrases, clauses, then pronouns.

Parsers that were trained on prose attach the verbs of captions badly, so this rule takes only their
parts of speech, and reads each sentence from left to right. docs/matching.md has the method.
"""
