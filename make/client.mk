# The client library, the command line and the demonstration.

$(BUILD)/libclient.a: $(call objects,client/lib)
	$(RM) $@ && $(AR) rcs $@ $^

CLIENT_LIBRARIES := $(BUILD)/libclient.a $(BUILD)/libwire.a $(BUILD)/liblittle.a

# Without OpenBLAS, which takes longer to load than a small gradient takes in all.
$(BUILD)/little: $(call objects,client/cli) $(CLIENT_LIBRARIES)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(filter-out -lopenblas -llapacke,$(LDLIBS)) -o $@

all: $(BUILD)/little

# In a home of its own, so that it leaves nothing among the user's models.
.PHONY: demo
demo: all
	@home=$$(mktemp -d) && export LITTLE_HOME=$$home LITTLE_SERVER= PATH="$(abspath $(BUILD)):$$PATH" && \
	trap 'little daemon stop >/dev/null; rm -r "$$home"' EXIT && trap 'exit 130' INT TERM && \
	examples/yeast/run.sh

$(BUILD)/examples/%: override CPPFLAGS += -Iclient/lib
