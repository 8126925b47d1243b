PYTHON ?= python3
RESULTS ?= results
BIN := .venv/bin
NOTEBOOKS := $(sort $(basename $(notdir $(wildcard notebooks/*.ipynb))))
# Jupyter starts `python` from the PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: study test test-browser lab figures corpus

# Run the notebooks in order on the embedded data.
study: .venv/installed
	@for name in $(NOTEBOOKS); do \
		echo "== $$name"; mkdir -p "$(RESULTS)/$$name"; \
		papermill notebooks/$$name.ipynb "$(RESULTS)/$$name/$$name.ipynb" \
			-r output_dir "$(RESULTS)/$$name" || exit; \
	done
	@echo "Executed notebooks, figures and metrics.json are in $(abspath $(RESULTS))"

# Two workers with a thread each are faster than one with two.
test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadscope --nbval-lax --nbval-current-env notebooks tests

# Needs Chromium on the PATH, or its location in $CHROMIUM.
test-browser: .venv/installed
	$(BIN)/pytest -m browser

lab: .venv/installed
	$(BIN)/jupyter lab notebooks

# Refresh the notebooks' saved outputs, and figures/ from them.
figures: .venv/installed
	for name in $(NOTEBOOKS); do \
		jupyter execute --inplace notebooks/$$name.ipynb || exit; \
		mkdir -p figures/$$name; find notebooks/results/$$name -maxdepth 1 -name '*.png' ! -name 'font_0.png' -exec cp {} figures/$$name \; ; \
	done

# Rebuild data/corpus. Needs Debian 12 and downloads 540 MB.
corpus: .venv/installed
	mkdir -p build/fonts
	cd build/fonts && apt-get download $$(tail -n +2 ../../data/corpus/sources.csv | cut -d, -f1) \
		&& for package in *.deb; do dpkg -x $$package $${package%%_*}; done
	$(BIN)/python -m helpers.fonts.corpus build/fonts

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dask,test]"
	touch $@
