# The Python package, built and tested with Debian's Python and its packages.
PYTHON ?= /usr/bin/python3
PYTHON_SOURCES := $(wildcard client/python/*.* client/python/little/*.py)
WHEEL := $(BUILD)/little_client-$(VERSION)-py3-none-any.whl

# From a copy, since setuptools builds inside the folder that it is given.
$(WHEEL): $(PYTHON_SOURCES)
	$(RM) -r $(BUILD)/python && mkdir -p $(BUILD)/python && cp -rL client/python $(BUILD)/python/source
	$(PYTHON) -m pip wheel --quiet --no-deps --no-index --no-build-isolation -w $(@D) $(BUILD)/python/source
	$(PYTHON) -m zipfile --extract $@ $(BUILD)/python/unpacked

.PHONY: wheel test-python lint-types
wheel: $(WHEEL)

test: test-python
test-python: $(WHEEL) all
	PATH="$(abspath $(BUILD)):$$PATH" PYTHONPATH=$(abspath $(BUILD))/python/unpacked \
	    $(PYTHON) -B -m pytest --quiet --tb=short -p no:cacheprovider tests/python

lint: lint-types
lint-types:
	$(PYTHON) -m mypy --config-file client/python/pyproject.toml --cache-dir $(BUILD)/mypy \
	    client/python/little examples/python
