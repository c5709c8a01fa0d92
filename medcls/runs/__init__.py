"""Recipe → trained model, metrics and run folder."""
