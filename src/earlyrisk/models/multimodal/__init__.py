"""Huang, Chiang and Chen's (2019) CNN over a subject's words, pictures and behaviour."""
