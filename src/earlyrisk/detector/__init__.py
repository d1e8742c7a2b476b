"""Train, save and replay a detector, which is a model with its policy."""
