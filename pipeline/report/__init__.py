"""The dashboard and the terminal summary."""
