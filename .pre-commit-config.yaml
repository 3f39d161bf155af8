# The tools are those of the active environment, so that they are the ones that .ci/run has.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy src
        language: system
        files: ^src/
        pass_filenames: false
      - id: generate
        name: generated docs and stub
        entry: python docs/generate.py
        language: system
        files: ^(src/|docs/generate\.py)
        pass_filenames: false
