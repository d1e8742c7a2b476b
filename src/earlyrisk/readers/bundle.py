"""What DATA names, be it a folder, a zip or one file, as a flat list of files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from earlyrisk.readers.archives import files_in_zip, is_litter, is_zip


@dataclass(frozen=True, eq=False)
class Bundle:
    """A zip counts as a folder, so open `files` through `archives`."""

    root: Path

    @property
    def is_one_file(self) -> bool:
        return not (self.root.is_dir() or is_zip(self.root))

    @cached_property
    def files(self) -> list[Path]:
        """Every file at any depth, in order, but for hidden ones and links that lead outside."""
        on_disk = self._on_disk() if self.root.is_dir() else [self.root]
        return sorted(
            file for one in on_disk for file in (files_in_zip(one) if is_zip(one) else [one])
        )

    def ending(self, *suffixes: str) -> list[Path]:
        """Return the files whose names end so, in any case."""
        return [file for file in self.files if file.name.lower().endswith(suffixes)]

    def name_of(self, file: Path) -> str:
        """Return a file's path from the root."""
        return "/".join(file.parts[len(self.root.parts) :] or [file.name])

    def find(self, folder: Path, relative: str) -> str | None:
        """Return the absolute path of a file that an export in `folder` names, and has in it."""
        # As strings, since a Path takes many times as long to make, and exports name thousands.
        home = os.path.abspath(folder).rstrip(os.sep) + os.sep  # noqa: PTH100 (links stay)
        file = os.path.normpath(home + relative.replace("\\", "/"))
        return file if file.startswith(home) and file in self._absolute else None

    @cached_property
    def _absolute(self) -> frozenset[str]:
        return frozenset(map(os.path.abspath, self.files))

    def _on_disk(self) -> Iterator[Path]:
        def refuse(error: OSError) -> None:
            raise error

        for folder, folders, names in os.walk(self.root, onerror=refuse):
            folders[:] = [name for name in folders if not is_litter(name)]
            for file in (Path(folder, name) for name in names if not is_litter(name)):
                if file.is_file() and (
                    not file.is_symlink() or file.resolve().is_relative_to(Path(folder).resolve())
                ):
                    yield file
