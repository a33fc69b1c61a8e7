PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := --service eks --accelerator h100 --os ubuntu --intent training --platform kubeflow

.PHONY: bundle test e2e lint golden schemas docs picture simulate rehearse bench fuzz requirements

bundle: .venv/runtime  ## Compile an example into out/
	$(BIN)/aicr-compile build $(EXAMPLE) -o out

test: .tools/ready  ## Run the tests that need neither root nor Go
	$(BIN)/pytest -n 4 --dist loadscope $(ARGS)

e2e: .tools/ready  ## Run the tests on real kubelets and controllers, as root
	$(BIN)/python -m tools.e2e
	$(BIN)/pytest tests/e2e -n 2 --dist loadscope $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

golden: .venv/dev  ## Rewrite golden/; read the diff before you commit it
	$(BIN)/pytest tests/compiler/test_golden.py --snapshot-update

schemas: .venv/dev  ## Rewrite schemas/
	$(BIN)/python -m tools.schemas

docs: .venv/dev  ## Rewrite the generated pages under docs/
	$(BIN)/python -m tools.docs

picture: .tools/ready  ## Redraw the README's picture of a report
	$(BIN)/python -m tools.picture

simulate: .tools/ready  ## Serve the tutorial's simulated cluster, until Ctrl-C
	$(BIN)/python -m tests.simulate

rehearse: .tools/ready  ## Run a campaign on that cluster
	$(BIN)/python -m tests.simulate rehearse

bench: .tools/ready  ## Time aicr-compile beside kustomize and Helm
	$(BIN)/python -m tools.bench $(ARGS)

fuzz: .venv/dev  ## Fuzz the parsers; ARGS is the seconds for each
	$(BIN)/python -m tools.fuzz $(ARGS)

requirements:  ## Lock the dependencies again (needs uv)
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --group dev -o requirements/dev.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -c requirements/dev.txt -o requirements/runtime.txt
	echo aiperf==0.13.0 | uv pip compile -q --python-version 3.11 --python-platform linux --no-header --no-annotate - -o requirements/aiperf.txt

.venv/runtime: pyproject.toml requirements/runtime.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements/runtime.txt
	$(BIN)/pip install -q --no-deps -e .
	$(BIN)/python -m compileall -q compiler
	touch $@

.venv/dev: .venv/runtime requirements/dev.txt
	$(BIN)/pip install -q -r requirements/dev.txt
	touch $@

.tools/ready: .venv/dev tools/install.py tools/packages.py
	$(BIN)/python -m tools.install
	touch $@
