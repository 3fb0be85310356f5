"""One module for each log format.

A format whose records each hold one call is a declaration (`flat`), listed in `flat_formats`. One
whose records depend on one another is a reader (`stateful`), listed in `stateful_formats`.
"""
