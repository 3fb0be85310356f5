"""Providers' usage and cost reports. They sum many requests, and are kept apart from the logs."""
