"""The dashboard and the terminal summary."""

# What a report puts into its folder.
INDEX, HISTORY = "index.html", "history"
