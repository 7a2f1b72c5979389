BUILD ?= build
CFLAGS ?= -O2 -g
LIBRARIES := libuv libprotobuf-c sqlite3 libnghttp2 openssl jansson libzip zlib libutf8proc popt openblas \
             libmicrohttpd

override CPPFLAGS += -I. -I$(BUILD) -D_GNU_SOURCE $(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null)
override CFLAGS += -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -fno-math-errno -fPIC -pthread
override LDFLAGS += -Wl,--as-needed
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lcsv -lm

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))

.PHONY: all clean
.SECONDARY:
all: $(BUILD)/liblittle.a

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/liblittle.a: $(call objects,src)
	$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/unit-tests: $(call objects,tests/unit tests/support) $(BUILD)/liblittle.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -lcriterion -o $@

include $(wildcard make/*.mk)

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
