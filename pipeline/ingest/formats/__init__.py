"""Records to rows, one module per log format."""
