"""Hook specifications, the records that plugins register, and plugin discovery.

This package imports no numerical library, so that `benchmlml list` starts quickly.
"""
