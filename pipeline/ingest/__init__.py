"""Logs to rows. `containers` finds a file's records, and `formats` says what each one means."""
