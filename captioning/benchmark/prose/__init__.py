"""The default matching rule. Call it through `pairs.find_pairs` or `relations.find_relations`.

Parsers trained on prose often attach a caption's verb to the wrong noun. So this rule starts from
their part-of-speech tags, and reads each sentence from left to right. docs/matching.md describes
the steps.
"""
