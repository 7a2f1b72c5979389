# make          build/little and build/littled       make test      unit and system tests
# make demo     the yeast cell cycle, end to end     make lint      formatters, linters, type checker
# make install  into PREFIX, /usr/local by default   make deb       a Debian package
#
# Each first installs the Debian packages that it lacks (make/packages.txt), unless INSTALL_PACKAGES=no.
# V=1 shows the commands.
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
LIBRARIES := libuv libprotobuf-c sqlite3 libnghttp2 openssl jansson libzip zlib libutf8proc popt openblas \
             libmicrohttpd

SHORT_FLAGS := $(firstword -$(MAKEFLAGS))

# While this file is read, since pkg-config is asked below. Not for `make -n` or a shell's completion.
ifeq ($(filter no,$(INSTALL_PACKAGES))$(findstring n,$(SHORT_FLAGS)),)
$(shell make/install-packages $(or $(MAKECMDGOALS),all) >&2)
$(if $(filter-out 0,$(.SHELLSTATUS)),$(error the packages above are missing))
endif

# Every core by default, but never a build beside `clean`.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

override CPPFLAGS += -I. -I$(BUILD) -D_GNU_SOURCE -DLITTLE_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS)
override CFLAGS += -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -fno-math-errno -fPIC -pthread
override LDFLAGS += -Wl,--as-needed
LIBRARY_CFLAGS := $(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null)
LDLIBS := $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lcsv -lm

announce = $(if $(V)$(findstring s,$(SHORT_FLAGS)),,echo $(1))
sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
ifndef V
.SILENT:
endif
all: $(BUILD)/liblittle.a

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(call announce,cc $<)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/liblittle.a: $(call objects,src)
	$(RM) $@ && $(AR) rcs $@ $^

include $(wildcard make/*.mk)

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD) -type f -name '*.d' 2>/dev/null)
