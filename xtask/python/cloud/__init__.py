"""Black-box tests of the binary against object stores and key services on the loopback address."""
