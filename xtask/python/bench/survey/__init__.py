"""Times every command, container and format on generated tables, and how their costs grow."""
