"""Work that spans stages, mapped over files and days."""
