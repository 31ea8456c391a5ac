"""Size and speed beside the peers. `cargo xtask bench` runs this package."""
