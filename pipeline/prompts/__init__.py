"""Request bodies to fingerprints."""
