"""The features that models read, and the encoders that compute many of them."""
