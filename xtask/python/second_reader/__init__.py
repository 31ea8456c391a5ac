"""A second reader of format 2, written from docs/ alone to show that the specification is enough.

It is for tests: slow, and not hardened against hostile files. When the format changes, change the
specification first, and then this package from it.
"""
