# make install, make uninstall and make deb.
PREFIX ?= /usr/local
# The unit and the pkg-config file hold PREFIX, and some shells pass its ~ on as it is.
ROOT = $(DESTDIR)$(if $(filter /%,$(PREFIX)),$(PREFIX),$(error PREFIX must start with /, unlike $(PREFIX)))
# Other programs add themselves here.
PROGRAMS += $(BUILD)/little $(BUILD)/littled
SHARED_CLIENT := liblittle-client.so.0
MANUAL := $(BUILD)/manual
comma := ,
fill_in = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' \
              -e 's|@RPATH@|$(if $(filter /usr,$(PREFIX)),,-Wl$(comma)-rpath$(comma)$${prefix}/lib)|'

$(BUILD)/$(SHARED_CLIENT): $(call objects,client/lib) $(CLIENT_LIBRARIES) make/packaging/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--no-undefined,--version-script=$(filter %.map,$^) \
	    $(filter-out %.map,$^) $(LDLIBS) -o $@

$(MANUAL)/writer: $(filter-out %/cli/main.o,$(call objects,client/cli client/manual)) $(CLIENT_LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(MANUAL)/%.1: client/manual/%.1.scd $(MANUAL)/writer
	$(MANUAL)/writer | sed '/@COMMANDS@/r /dev/stdin' $< | scdoc >$@

$(MANUAL)/completion: client/manual/completion.sh $(MANUAL)/writer
	$(MANUAL)/writer completion | sed -e '/@COMMANDS@/r /dev/stdin' -e '/@COMMANDS@/d' $< >$@

.PHONY: installables install uninstall deb
installables: all $(BUILD)/$(SHARED_CLIENT) $(MANUAL)/little.1 $(MANUAL)/littled.1 $(MANUAL)/completion

install: installables
	install -D -t '$(ROOT)/bin' $(PROGRAMS)
	install -D -m644 -t '$(ROOT)/lib' $(BUILD)/$(SHARED_CLIENT)
	ln -sf $(SHARED_CLIENT) '$(ROOT)/lib/liblittle-client.so'
	install -D -m644 -t '$(ROOT)/include/little' client/lib/little.h
	install -D -m644 -t '$(ROOT)/include/little/src/base' src/base/array.h src/base/error.h
	install -D -m644 -t '$(ROOT)/include/little/proto' proto/little.proto $(BUILD)/proto/little.pb-c.h
	$(fill_in) make/packaging/little.pc | install -D -m644 /dev/stdin '$(ROOT)/lib/pkgconfig/little.pc'
	$(fill_in) make/packaging/little.service | install -D -m644 /dev/stdin '$(ROOT)/lib/systemd/system/little.service'
	install -D -m644 make/packaging/little.sysusers '$(ROOT)/lib/sysusers.d/little.conf'
	install -D -m644 -t '$(ROOT)/share/man/man1' $(MANUAL)/little.1 $(MANUAL)/littled.1
	install -D -m644 $(MANUAL)/completion '$(ROOT)/share/bash-completion/completions/little'
	install -d '$(ROOT)/share/doc/little'
	tar -c --mode=go=rX --exclude=__pycache__ $(wildcard *.md) docs examples | \
	    tar -xp --no-same-owner -C '$(ROOT)/share/doc/little'

uninstall:
	cd '$(ROOT)' && $(RM) -r $(addprefix bin/,$(notdir $(PROGRAMS))) lib/$(SHARED_CLIENT) lib/liblittle-client.so \
	    include/little lib/pkgconfig/little.pc lib/systemd/system/little.service lib/sysusers.d/little.conf \
	    share/man/man1/little.1 share/man/man1/littled.1 share/bash-completion/completions/little share/doc/little

deb: installables
	$(RM) -r $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/little PREFIX=/usr
	make/packaging/deb.sh $(BUILD)/deb $(VERSION)

# The C example, built and run as a user of the installed library would.
.PHONY: test-install
test: test-install
test-install: installables
	+tests/install.sh $(BUILD)
