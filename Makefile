PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test slow-tests lint docs figures benchmarks

demo: .venv/base
	mkdir -p output
	$(BIN)/spatialcv split data/pm10_germany_2005.csv --buffer-size "50 km" \
		-o output/pm10.gpkg -o output/pm10.png --overwrite

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m "not slow"

slow-tests: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/mkdocs build --strict

figures: .venv/dev
	SPATIALCV_KEEP_FIGURES=1 $(BIN)/pytest -q tests/test_docs.py

benchmarks: .venv/dev
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	for name in splitting shapes reading saving modelling studies outcomes rasters cubes zones features honesty coverage events; do \
		$(BIN)/python -m benchmarks.$$name || exit; done

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: .venv/base
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
