PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup java browser redis mosquitto pango sshd libfec seaweedfs demo test test-all lint lock vendor

# The morning run needs neither Redis nor Pango, so their absence is only told.
setup: .venv/installed java
	@sh .ci/require redis || true
	@sh .ci/require pango || true

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "WAVES needs Python 3.11 or later. Name one: make PYTHON=python3.11"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirements requirements.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation --editable .
	touch $@

java browser redis mosquitto sshd:
	@sh .ci/require $@

pango libfec seaweedfs: .venv/installed
	@sh .ci/require $@

demo: .venv/installed java
	$(BIN)/waves demo

test: .venv/installed java redis mosquitto sshd browser pango libfec
	@# The tests start the command hundreds of times, and Python may have been told to keep no bytecode.
	$(BIN)/python -m compileall -q waves streaming spark_jobs
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadgroup

test-all: test seaweedfs
	$(BIN)/pytest -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lock: .venv/installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.txt

# The console serves these itself. They are committed, so that neither users nor a closed network need npm.
VENDOR := waves/server/static/vendor
vendor:
	rm -rf $(VENDOR) && mkdir -p $(VENDOR)/uplot $(VENDOR)/leaflet && cd $(VENDOR) && \
	tar xzf $$(npm pack --silent uplot@1.6.32) -C uplot --strip-components 1 \
		package/LICENSE package/dist/uPlot.iife.min.js package/dist/uPlot.min.css && \
	tar xzf $$(npm pack --silent leaflet@1.9.4) -C leaflet --strip-components 1 \
		package/LICENSE package/dist/leaflet.js package/dist/leaflet.css && \
	rm *.tgz
