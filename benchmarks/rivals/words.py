"""gensim's word vectors: `train`, or `ask` for the nearest of those in the posts."""

import sys

from gensim.models import KeyedVectors, Word2Vec
from gensim.utils import simple_preprocess
from tables import read_posts

if sys.argv[1] == "train":
    corpus = [simple_preprocess(text) for text in read_posts("training")["text"]]
    Word2Vec(corpus, vector_size=400, sg=1, min_count=3).wv.save("model")
else:
    known = KeyedVectors.load("model")
    used = {word for text in read_posts()["text"] for word in simple_preprocess(text)}
    print(known.vectors_for_all(used).most_similar(known["tired"], topn=5))
