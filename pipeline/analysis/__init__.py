"""The store as DuckDB views."""
