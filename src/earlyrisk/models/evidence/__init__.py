"""The default model: score each sentence, picture and post, pool the scores, blend the pools."""
