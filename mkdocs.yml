site_name: kdecore
site_dir: build/site
strict: true
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: readthedocs

markdown_extensions:
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - tutorial.md
  - User guide:
      - estimates.md
      - adaptive.md
      - bandwidth.md
      - supports.md
      - bands.md
      - groups.md
      - questions.md
      - multivariate.md
      - histograms.md
      - classification.md
      - streaming.md
      - saving.md
      - porting.md
  - Reference:
      - methods.md
      - api.md
      - benchmarks.md
      - architecture.md
