"""From records to the rows of the schema, a column at a time."""
