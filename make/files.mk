# make test-interop  files of pandas, NetworkX, R and LibreOffice, both ways, and Fashion-MNIST
# make bench-import  importing large edge lists, beside pandas
.PHONY: test-interop bench-import
test-interop: wheel all
	PATH="$(abspath $(BUILD)):$$PATH" PYTHONPATH=$(abspath $(BUILD))/python/unpacked \
	    $(PYTHON) -B -m pytest --quiet -p no:cacheprovider tests/python/interop.py

bench-import: all
	@$(PYTHON) -B tests/bench/import.py --build $(BUILD) $(OPTIONS)
