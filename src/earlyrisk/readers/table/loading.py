"""Read a table from a file of any format, which may be compressed or lie in a zip."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.names import check_names, plain_name
from earlyrisk.data.columns.table import Table
from earlyrisk.readers.archives import check_cells, is_file, is_zip, names_in_zip, size_of
from earlyrisk.readers.compression import COMPRESSIONS, plain_name_of, read_unpacked, stem_of
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table.delimited import read_delimited
from earlyrisk.readers.table.json_rows import read_json, read_json_lines
from earlyrisk.readers.table.workbook import read_workbook

#: The memory that a cell takes, apart from any text.
CELL_BYTES = 8


@dataclass(frozen=True)
class Format:
    """One format of table."""

    name: str
    #: Returns a file's tables by name.
    read: Callable[[Path, ReadOptions], dict[str, Table]]

    @contextmanager
    def parsing(self, path: Path) -> Iterator[None]:
        """Turn polars' errors into an InputError. Their messages may quote a post."""
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(
                f"{path}: this is not a well-formed {self.name} file. It may be cut off, or of "
                "another kind. Save it again."
            ) from error


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    """Read one table. Of several sheets, return the one about subjects rather than posts."""
    options = options or ReadOptions()
    sheets = read_sheets(path, options)
    return pick(
        path,
        sheets,
        "Save the one that is meant in a file of its own",
        lambda _, table: bool(table.named("subject")),
        lambda name, _: plain_name(name) == stem_of(path) == "subjects",
        lambda name, table: plain_name(name) == "labels" or not table.named("text"),
        lambda _, table: bool(table.named("label")),
        lambda name, _: name == options.sheet,
        lambda name, _: plain_name(name) == "labels",
    )


def read_sheets(path: Path, options: ReadOptions) -> dict[str, Table]:
    """Return a workbook's sheets, a JSON object's lists, or any other file's one table."""
    check_names(options.columns)
    if not is_file(path):
        raise InputError(f"{path}: there is no such file. Check the path.")
    path = (is_zip(path) and sole_table(path)) or path
    if (kind := format_of(path)) is None:
        raise InputError(
            f"{path}: this kind of file is not read. Use {', '.join(FORMATS)}, perhaps followed "
            f"by {', '.join(COMPRESSIONS)}, or a zip of one such table."
        )
    if size_of(path) == 0:
        raise InputError(f"{path}: the file is empty. Save it again.")
    with kind.parsing(path):
        sheets = kind.read(path, options)
    return {
        name: replace(
            table,
            given=options.columns,
            of_subjects="subjects" in (stem_of(path), plain_name(name)),
        )
        for name, table in sheets.items()
    }


def pick(
    path: Path, sheets: dict[str, Table], remedy: str, *preferences: Callable[[str, Table], bool]
) -> Table:
    """Return the one sheet that is left when each preference in turn has narrowed them down.

    A preference that no sheet meets is skipped. If several sheets are left, the error ends with
    `remedy`.
    """
    for is_preferred in preferences:
        sheets = {
            name: table for name, table in sheets.items() if is_preferred(name, table)
        } or sheets
    if len(sheets) > 1:
        raise InputError(f"{path}: the tables {examples(sheets, 8)} could each be meant. {remedy}.")
    return next(iter(sheets.values()))


def format_of(path: Path) -> Format | None:
    """Return the format of table that a file's suffix names, if any."""
    return FORMATS.get(Path(plain_name_of(path)).suffix.lower())


def is_delimited(path: Path) -> bool:
    """Whether a file is named as CSV, TSV or other delimited text."""
    return (kind := format_of(path)) is not None and kind.read is read_delimited


def sole_table(archive: Path) -> Path | None:
    """Return a zip's table, if it has one only. A .txt file beside another is taken for a note."""
    tables = [name for name in names_in_zip(archive) if format_of(Path(name))]
    tables = [name for name in tables if not name.lower().endswith(".txt")] or tables
    return archive / tables[0] if len(tables) == 1 else None


def read_parquet(path: Path, _: ReadOptions) -> dict[str, Table]:
    """Read Parquet in batches, and stop if its cells pass the limit on unpacked size."""
    scan = pl.scan_parquet(read_unpacked(path))  # polars would take a path for a glob
    size = CELL_BYTES * scan.select(pl.len()).collect().item() * len(scan.collect_schema())
    check_cells(path, size)
    batches = [scan.clear().collect()]
    for batch in scan.collect_batches(lazy=True):
        check_cells(path, size := size + sum(map(bytes_in, batch)))
        batches.append(batch)
    return {"": Table.of(pl.concat(batches), str(path))}


def bytes_in(column: pl.Series) -> int:
    """Return the size of a column's text or lists. A repeated text counts every time."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return int(column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
    return int(column.estimated_size()) if column.dtype.is_nested() else 0


FORMATS = {
    ".csv": Format("CSV", read_delimited),
    ".tsv": Format("TSV", read_delimited),
    ".txt": Format("delimited text", read_delimited),
    ".jsonl": Format("JSON Lines", read_json_lines),
    ".ndjson": Format("JSON Lines", read_json_lines),
    ".json": Format("JSON", read_json),
    ".parquet": Format("Parquet", read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], Format("Excel", read_workbook)),
    ".ods": Format("OpenDocument", read_workbook),
}
