"""A plain MentalRiskES client: sentence-transformers on the new messages, and a running mean.

Arguments: the URL, the number of runs, and "shared" to encode a round once for all of them or
"each" to encode it for each. It keeps no journal and measures no energy.
"""

import json
import os
import sys

import httpx
import numpy as np
from backends import load


def main() -> None:
    url, runs, encoding = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    token, model = os.environ["EARLYRISK_CAMPAIGN_TOKEN"], load("default")
    weights, sums = None, {}
    with httpx.Client(base_url=url, trust_env=False, timeout=None) as client:
        while items := client.get(f"/task2/getmessages/{token}").json():
            for run in range(runs):
                if run == 0 or encoding == "each":
                    embeddings = model.encode([item["message"] for item in items])
                if weights is None:
                    weights = np.random.default_rng(0).normal(size=(runs, embeddings.shape[1]))
                predictions = {}
                for item, logit in zip(items, embeddings @ weights[run], strict=True):
                    key = item["nick"], run
                    sums[key] = sums.get(key, 0) + logit
                    predictions[item["nick"]] = int(sums[key] / item["round"] > 0)
                payload = json.dumps({"predictions": predictions, "emissions": {}})
                client.post(f"/task2a/submit/{token}/{run}", json=[payload]).raise_for_status()


if __name__ == "__main__":
    main()
