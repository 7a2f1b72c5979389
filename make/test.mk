# The tests. TESTS='grad/*' picks some of Criterion's.
TEST_FLAGS = $(if $(TESTS),--filter '$(TESTS)')
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

# Criterion takes a leak for a success unless it aborts.
export ASAN_OPTIONS ?= abort_on_error=1
export UBSAN_OPTIONS ?= abort_on_error=1:print_stacktrace=1

$(BUILD)/tests/support/%: override CPPFLAGS += -DREPOSITORY='"$(CURDIR)"'

$(BUILD)/unit-tests: $(call objects,tests/unit) $(BUILD)/client/cli/print.o
$(BUILD)/system-tests: $(call objects,tests/system)
$(BUILD)/unit-tests $(BUILD)/system-tests: $(call objects,tests/support) $(CLIENT_LIBRARIES)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) -Wl,--start-group $(filter %.a,$^) -Wl,--end-group \
	    $(LDLIBS) -lcriterion -o $@

.PHONY: test test-unit test-system sanitize
test: test-unit test-system

test-unit: $(BUILD)/unit-tests
	$< $(TEST_FLAGS)

test-system: $(BUILD)/system-tests all
	$< $(TEST_FLAGS)

sanitize:
	$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g1 $(SANITIZERS)' test-unit test-system
