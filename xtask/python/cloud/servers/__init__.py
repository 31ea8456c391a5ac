"""What the tests talk to. Every server listens on 127.0.0.1 alone."""
