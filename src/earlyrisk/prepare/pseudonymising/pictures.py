"""Copy the posts' pictures under keyed names, without their metadata."""

import logging
from collections import Counter
from pathlib import Path

import polars as pl

from earlyrisk._utils.imports import require
from earlyrisk.pseudonymising import Key

log = logging.getLogger(__name__)


def copy_pictures(posts: pl.DataFrame, key: Key, folder: Path, name: str) -> pl.DataFrame:
    """Fill `folder`, and return the posts with paths that start from its final `name`."""
    require("images", "Pseudonymising pictures", "PIL", "pillow_heif")
    from joblib import Parallel, delayed

    from earlyrisk.features.pictures.files import Fault, read_file
    from earlyrisk.prepare.pseudonymising.metadata import without_metadata

    def copied(subject: str, path: str) -> str:
        content = read_file(path)
        cleaned = content if isinstance(content, Fault) else without_metadata(content)
        if isinstance(cleaned, Fault):
            return cleaned
        bare, suffix = cleaned
        file = folder / f"{subject}-{key.picture_name(bare)}{suffix}"
        file.write_bytes(bare)
        return f"{name}/{file.name}"

    folder.mkdir()
    # In the order of the new ids, so that the files' times tell nothing of the old.
    owned = posts.select("subject", "image").explode("image").drop_nulls()
    pairs = owned.unique(maintain_order=True).rows()
    results = Parallel(-1, prefer="threads")(delayed(copied)(*pair) for pair in pairs)
    if faults := Counter(one for one in results if isinstance(one, Fault)):
        counts = "; ".join(f"{count} {fault}" for fault, count in faults.most_common())
        log.warning("Left out %d picture(s) that cannot be cleaned: %s.", faults.total(), counts)
    new = {
        pair: one for pair, one in zip(pairs, results, strict=True) if not isinstance(one, Fault)
    }
    lists = [
        [new[subject, path] for path in paths or () if (subject, path) in new]
        for subject, paths in posts.select("subject", "image").iter_rows()
    ]
    return posts.with_columns(pl.Series("image", lists, pl.List(pl.String)))
