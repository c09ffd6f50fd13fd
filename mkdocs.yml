site_name: spatialcv
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions: [tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            members: false
            docstring_section_style: list
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorials:
      - Why random folds flatter: tutorials/leakage.md
      - Choosing a split: tutorials/choosing.md
      - Groups: tutorials/groups.md
      - Time: tutorials/time.md
      - Nested tuning: tutorials/tuning.md
      - Blocks, buffers and matching: tutorials/space.md
      - Exposure and disease studies: tutorials/studies.md
      - From a prevalence survey to a map: tutorials/prevalence.md
      - Kriging, boosting and importance: tutorials/models.md
      - Presences and background: tutorials/presences.md
  - Reference:
      - Distances and CRSs: distances.md
      - Scores and audits: evaluation.md
      - rasters.md
      - Maps: maps.md
      - Means for a health model: means.md
      - Diagnostics: diagnostics.md
      - scikit-learn: scikit-learn.md
      - Files: files.md
      - File format: format.md
      - Command line: command-line.md
      - Dask: dask.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md
      - From other tools: equivalents.md
      - API: api.md
