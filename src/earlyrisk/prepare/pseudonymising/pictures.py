"""Copy the posts' pictures under keyed names, without their metadata."""

import logging
from collections import Counter
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import counted
from earlyrisk._utils.imports import require
from earlyrisk.pseudonymising import Key

log = logging.getLogger(__name__)


def copy_pictures(posts: pl.DataFrame, key: Key, folder: Path, name: str) -> pl.DataFrame:
    """Copy the pictures into `folder`, and return the posts with their new paths.

    `folder` is a draft. The paths start with `name`, which it will have once it is complete.
    """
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
    # Copy in the order of the new ids, so that the files' times do not reveal the old order.
    owned = posts.select("subject", "image").explode("image").drop_nulls()
    pairs = owned.unique(maintain_order=True).rows()
    results = Parallel(-1, prefer="threads")(delayed(copied)(*pair) for pair in pairs)
    if faults := Counter(result for result in results if isinstance(result, Fault)):
        counts = "; ".join(f"{count} {fault}" for fault, count in faults.most_common())
        log.warning(
            "Left out %s that cannot be cleaned: %s.", counted(faults.total(), "picture"), counts
        )
    new = {
        pair: result
        for pair, result in zip(pairs, results, strict=True)
        if not isinstance(result, Fault)
    }
    lists = [
        [new[subject, path] for path in paths or () if (subject, path) in new]
        for subject, paths in posts.select("subject", "image").iter_rows()
    ]
    return posts.with_columns(pl.Series("image", lists, pl.List(pl.String)))
