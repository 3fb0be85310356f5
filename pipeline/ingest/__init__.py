"""Log files to rows of the schema."""
