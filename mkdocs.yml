# `mkdocs serve` shows the manual as a site, and `mkdocs build --strict` checks it.
site_name: earlyrisk
site_description: Early risk detection on people's timelines. A research aid, never a diagnosis.
site_dir: build/site
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

# The site asks nothing of any other host. Web fonts and a repo_url would both do so.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: index.md
  - Installing: reference/installing.md
  - Glossary: glossary.md
  - Privacy and limits: privacy.md
  - Guides:
      - guides/no-labels.md
      - guides/study.md
      - guides/campaign.md
      - guides/own-model.md
  - Methods:
      - methods/models.md
      - methods/metrics.md
      - methods/audit.md
      - methods/published.md
      - methods/features.md
      - methods/symptoms.md
      - methods/urgent.md
      - methods/cards.md
  - Reference:
      - reference/commands.md
      - reference/formats.md
      - reference/targets.md
      - reference/exports.md
      - reference/preparing.md
      - reference/pages.md
      - reference/campaigns.md
      - reference/submitting.md
      - reference/service.md
      - reference/scale.md
      - reference/encoder.md
  # hooks.py makes the pages under api/ from the docstrings.
  - Python:
      - Overview: reference/python.md
      - api/earlyrisk.md
      - api/models.md
      - api/campaign.md
      - api/results.md
      - api/other.md
  - Benchmarks:
      - benchmarks/quality.md
      - benchmarks/speed.md
  - For contributors:
      - CONTRIBUTING.md
      - architecture.md
      - internals/formats.md
      - internals/methods.md
      - CHANGELOG.md
