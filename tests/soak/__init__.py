"""Random programs under random recordings, for as long as you like. See `make soak` in docs/architecture.md."""
