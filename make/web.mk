# The dashboard.
#
# make test-dashboard   the page in headless Chromium; part of make test
# make test-prometheus  promtool, and a scrape by a real Prometheus
# make bench-watch      how long large pages take to draw, and what watchers cost a training
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
PAGE := server/web/page

$(BUILD)/server/web/files.%: override CPPFLAGS += -DCHART_JS='"$(CHART_JS)"'
$(BUILD)/server/web/files.o: $(wildcard $(PAGE)/*) $(CHART_JS)

run_with_programs = PATH="$(abspath $(BUILD)):$$PATH" PYTHONPATH=tests/dashboard /usr/bin/python3 -B
PYTEST := -m pytest --quiet --tb=short -p no:cacheprovider

.PHONY: test-dashboard test-prometheus bench-watch lint-page
test: test-dashboard
test-dashboard: all
	$(run_with_programs) $(PYTEST) tests/dashboard/test_page.py

test-prometheus: all
	$(run_with_programs) $(PYTEST) tests/dashboard/test_prometheus.py

bench-watch: all
	$(run_with_programs) tests/bench/watching.py $(OPTIONS)

# Only Debian's own Node.js looks in /usr/share/nodejs unasked.
lint: lint-page
lint-page:
	NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix $(PAGE)
	tsc --project $(PAGE)
