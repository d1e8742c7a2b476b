"""A Transformer over a subject's messages, helped by their cosines to anchor sentences."""
