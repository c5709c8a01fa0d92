"""N-gram features, and a linear model over them. Nothing here imports Paddle."""
