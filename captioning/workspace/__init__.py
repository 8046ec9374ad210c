"""Making, checking and updating a workspace, and what makes a stage stale."""
