"""What int8 costs other encoders: the cosine to sentence-transformers' fp32, on 200 messages."""

from common import parser
from printing import print_header, print_row
from sentence_transformers import SentenceTransformer
from sklearn.metrics.pairwise import paired_cosine_distances

import earlyrisk as er
from earlyrisk.features.encoder.model_files import locate

MODELS = [
    "intfloat/e5-small-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-distilroberta-v1",
]


def main() -> None:
    data = parser(__doc__).parse_args().data
    texts = er.read(data / "esconv").posts["text"].sample(200, seed=0).to_list()
    print_header("Encoder", "Mean cosine to fp32")
    for name in MODELS:
        exact = SentenceTransformer(str(locate(name))).encode(texts)
        distances = paired_cosine_distances(er.Encoder(name).encode(texts), exact)
        print_row([name, float(1 - distances.mean())])


if __name__ == "__main__":
    main()
