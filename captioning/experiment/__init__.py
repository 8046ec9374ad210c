"""params.yaml as types, and each stage's work on a workspace's files."""
