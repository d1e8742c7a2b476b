"""Build the site from pages that also read well on GitHub.

MkDocs calls these hooks. They add the API reference and the two pages at the repository's root,
and adapt the Markdown in memory, so that no page needs syntax that only MkDocs understands.
"""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import earlyrisk as er
from earlyrisk import campaign, models

ROOT = Path(__file__).parents[1]
ROOT_PAGES = ("CONTRIBUTING.md", "CHANGELOG.md")

#: Classes that a user meets as an attribute of a result.
PARTS_OF_RESULTS = ["earlyrisk.metrics.summary.Summary", "earlyrisk.metrics.summary.Estimate"]
OTHER_NAMES = [
    "earlyrisk.features.batch.Batch",
    "earlyrisk.data.timelines.Timelines",
    "earlyrisk.models.policies.base.Policy",
    "earlyrisk.features.pictures.encode_pictures",
    "earlyrisk.pseudonymising.Key",
]

#: The members that users may rely on. A class that is not here shows only its docstring, so that
#: a method which one module offers to another does not become a promise.
PUBLIC_MEMBERS = {
    "Batch": "embeddings terms sentence_owner by_post by_subject",
    "Cohort": "from_frame",
    "Detector": "pretrained fit predict predict_to advance explain trained_on save load rule "
    "sources window",
    "Encoder": "encode",
    "Evaluation": "metrics intervals run runs by_round write write_html write_figures "
    "write_tables to_json",
    "Explanation": "strongest to_frame write_html write_csv",
    "Feature": "__call__",
    "Inspection": "to_json",
    "Key": "read pseudonym shift",
    "Model": "fit advance needs is_bound_to_language own_policy explain prepare fit_soft_labels "
    "finalise check_cohort",
    "Policy": "answer fit is_settled",
    "Profiles": "write",
    "Rehearsal": "received",
    "Run": "to_frame write_csv write_chunks",
    "Selection": "write",
    "Timelines": "first last owner k running_sum",
}


def api_pages() -> dict[str, tuple[str, list[str]]]:
    """Return the title of each page of the API reference, and the dotted names on it."""
    built_in = [name for name in _exported(models) if name != "earlyrisk.models.Model"]
    return {
        "api/earlyrisk.md": ("earlyrisk", _exported(er)),
        "api/models.md": ("earlyrisk.models", built_in),
        "api/campaign.md": ("earlyrisk.campaign", _exported(campaign)),
        "api/results.md": ("Results", _returned_classes() + PARTS_OF_RESULTS),
        "api/other.md": ("Other names", OTHER_NAMES),
    }


def on_files(files: Files, *, config: MkDocsConfig) -> Files:
    for path, (title, names) in api_pages().items():
        content = "\n\n".join([f"# {title}", *map(_directive, names)])
        files.append(File.generated(config, path, content=content))
    for path in ROOT_PAGES:
        content = (ROOT / path).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, path, content=content))
    return files


def on_page_markdown(markdown: str, *, page: Page, config: MkDocsConfig, files: Files) -> str:
    # The mark "not-run" is for the tests, and Python-Markdown cannot parse it.
    markdown = markdown.replace("```sh not-run", "```sh")
    for path in ROOT_PAGES:
        markdown = markdown.replace(f"../{path}", path)
    # The site has no other file from outside docs/, so a link to one keeps only its text.
    markdown = re.sub(r"\[([^\]]+)\]\((?:\.\./)*(?:CITATION\.cff|LICENSE)\)", r"\1", markdown)
    if page.file.src_uri == "reference/python.md":
        markdown = _with_links_to_api(markdown)
    return markdown


def _directive(name: str) -> str:
    """Return the Markdown by which mkdocstrings shows this name."""
    members = PUBLIC_MEMBERS.get(name.rpartition(".")[2], "").split()
    for member in members:
        resolve_name(f"{name}.{member}")  # mkdocstrings would skip a missing one in silence.
    return f"::: {name}\n    options:\n      members: {members or 'false'}"


def _exported(package: ModuleType) -> list[str]:
    return [f"{package.__name__}.{name}" for name in sorted(package.__all__, key=str.lower)]


def _returned_classes() -> list[str]:
    """Name the classes that public functions return, but that the package does not export."""
    public = [getattr(er, name) for name in er.__all__]
    functions = [*filter(inspect.isfunction, public), er.Detector.explain]
    returned = [inspect.signature(function).return_annotation for function in functions]
    classes = {kind for kind in returned if inspect.isclass(kind) and kind not in public}
    names = (f"{kind.__module__}.{kind.__name__}" for kind in classes)
    return sorted(name for name in names if name.startswith("earlyrisk."))


def _with_links_to_api(markdown: str) -> str:
    """Link each name in backticks, such as `er.read`, to its entry in the API reference."""
    for _, names in api_pages().values():
        for name in names:
            short_name = name.rpartition(".")[2]
            markdown = re.sub(rf"(?<!\[)`(er\.)?{short_name}`", rf"[\g<0>][{name}]", markdown)
    return markdown
