"""Text, YAML and output folders, and what identifies a file's content."""
