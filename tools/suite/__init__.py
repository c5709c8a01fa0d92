"""Few-label accuracy on seven tasks: `head=auto` and `head=probe` against their peers."""
