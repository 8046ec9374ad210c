"""The composer: it plans what to say, and has a captioner word it."""
