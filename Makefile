PYTHON ?= python3
BIN := .venv/bin

.PHONY: browser demo test

demo: .venv/installed
	$(BIN)/quadtool train
	$(BIN)/quadtool export --onnx
	$(BIN)/quadtool sitl

test: .venv/installed-dev browser
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# The reports' tests need Chromium. Where it cannot be installed, they skip and say so.
browser:
	-@if ! { command -v chromium && command -v chromedriver; } >/dev/null \
		&& command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq; \
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium chromium-driver; \
	fi

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
