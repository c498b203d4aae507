# make                   build ./rdmatop and the library; installs and downloads nothing
# make deps run          install the build packages, build, and start it
# make check-deps check  install what the quick tests need, and run them
# make test-deps test    the same for all the tests
# make STATIC=1          ./rdmatop as one file that needs nothing on the node
# make install           under $(DESTDIR)$(PREFIX)
# make dist, deb, rpm    a tarball or packages of the last commit, in build/dist

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
ZSHDIR ?= $(DATADIR)/zsh/site-functions
PKG_CONFIG ?= pkg-config
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3

VERSION := $(shell sed -n 's/.*RDMATOP_RELEASE "\(.*\)"/\1/p' src/util/base.h)
SONAME := librdmatop.so.0

# Each flavour of build has its own folder, and its own flags.
BUILD ?= build/$(if $(STATIC),static,release)
PROGRAM ?= rdmatop
FLAVOUR_FLAGS ?=

# These are expanded late, so that `make deps all` sees what deps has just installed.
LIBRARY_PACKAGES := libnl-route-3.0 libnl-3.0
PACKAGES := $(LIBRARY_PACKAGES) ncursesw jansson zlib
MICROHTTPD ?= $(if $(STATIC),no,$(shell $(PKG_CONFIG) --exists libmicrohttpd && echo yes))
PKG_CFLAGS = $(eval PKG_CFLAGS := $$(patsubst -I%,-isystem %,$$(filter -I%,\
	$$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))) \
	$$(if $$(filter yes,$$(MICROHTTPD)),-DHAVE_MICROHTTPD))$(PKG_CFLAGS)
PKG_LIBS = $(shell $(PKG_CONFIG) $(if $(STATIC),--static) --libs $(PACKAGES)) -ldl -lm
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers
BASE_FLAGS = -std=c11 -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -pthread -fPIC -fno-semantic-interposition \
	$(WARNINGS) -Iinclude -Isrc $(PKG_CFLAGS) $(if $(STATIC),-DRDMATOP_STATIC -I$(BUILD))
COMPILE = $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(FLAVOUR_FLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(FLAVOUR_FLAGS) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1:%=src/%/*.c) $(1:%=src/%/*/*.c)))
LIBRARY_OBJECTS := $(call objects,util data counters model health jobs cluster reports capture source output lib)
PROGRAM_OBJECTS := $(filter-out %/main.o,$(call objects,record remote prometheus fabric cable tui cli))
# Everything but main(), for the program, the tests and the tools to link against.
INTERNALS := $(BUILD)/internals.a
LIBRARIES := $(BUILD)/$(SONAME) $(BUILD)/librdmatop.a

all: $(PROGRAM) $(if $(STATIC),,$(LIBRARIES))

# ./rdmatop is a copy, so that it follows the flavour that was built last.
rdmatop: $(BUILD)/rdmatop FORCE
	@cmp -s $< $@ || install -m 755 $< $@

# libnl names resolver functions that we never call, and a static link would warn of each.
STATIC_FLAGS := -static $(foreach name,getaddrinfo getprotobyname getprotobynumber getprotobyname_r \
	getprotobynumber_r,-Wl,--wrap=$(name),--defsym=__wrap_$(name)=abort)

$(BUILD)/rdmatop: $(BUILD)/src/cli/main.o $(INTERNALS)
	$(LINK) $(if $(STATIC),$(STATIC_FLAGS)) -o $@ $^ $(PKG_LIBS) $(LDLIBS)

$(INTERNALS): $(LIBRARY_OBJECTS) $(PROGRAM_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# A reader that is stuck in a driver outlives its monitor, so the code must never be unloaded.
$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) src/lib/librdmatop.map
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=src/lib/librdmatop.map,-z,nodelete \
		-o $@ $(LIBRARY_OBJECTS) $(shell $(PKG_CONFIG) --libs $(LIBRARY_PACKAGES)) -ldl -lm $(LDLIBS)

# As one object, so that its inner names cannot clash with a program's.
$(BUILD)/librdmatop.a: $(LIBRARY_OBJECTS)
	$(CC) -r -nostdlib -o $(BUILD)/librdmatop.o $^
	$(OBJCOPY) --wildcard --keep-global-symbol='rdmatop_*' $(BUILD)/librdmatop.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/librdmatop.o

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: FORCE | have-deps
	@mkdir -p $(@D)
	@flags='$(subst ','\'',$(COMPILE) $(LDFLAGS))'; echo "$$flags" | cmp -s - $@ || echo "$$flags" >$@

$(BUILD)/src/tui/terminal.o: $(if $(STATIC),$(BUILD)/terminfo.inc)
$(BUILD)/terminfo.inc: tools/terminfo-table | $(BUILD)/flags
	$< >$@

have-deps: | $(filter deps check-deps test-deps,$(MAKECMDGOALS))
	@$(PKG_CONFIG) --exists $(PACKAGES) 2>/dev/null || \
		{ echo "Missing pkg-config or one of: $(PACKAGES). Run: make deps" >&2; exit 1; }

deps:
	@tools/install-packages build

run: $(PROGRAM)
	@tools/run-or-demo ./$(PROGRAM)

# What is copied as it is: SOURCE:DESTINATION.
INSTALLED_DATA = man/rdmatop.1:$(MANDIR)/man1/rdmatop.1 \
	packaging/completions/rdmatop.bash:$(DATADIR)/bash-completion/completions/rdmatop \
	packaging/completions/_rdmatop:$(ZSHDIR)/_rdmatop \
	packaging/completions/rdmatop.fish:$(DATADIR)/fish/vendor_completions.d/rdmatop.fish
INSTALLED_LIBRARY = include/rdmatop.h:$(INCLUDEDIR)/rdmatop.h \
	$(BUILD)/librdmatop.a:$(LIBDIR)/librdmatop.a \
	$(BUILD)/$(SONAME):$(LIBDIR)/librdmatop.so.$(VERSION) \
	$(foreach page,$(wildcard man/*.3),$(page):$(MANDIR)/man3/$(notdir $(page)))
INSTALLED_PC = $(DESTDIR)$(LIBDIR)/pkgconfig/rdmatop.pc

install: all
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/rdmatop"
	@set -e; for pair in $(INSTALLED_DATA) $(if $(STATIC),,$(INSTALLED_LIBRARY)); do \
		install -v -D -m 644 "$${pair%%:*}" "$(DESTDIR)$${pair#*:}"; done
ifndef STATIC
	install -D -m 644 src/lib/rdmatop.pc.in "$(INSTALLED_PC)"
	sed -i -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' "$(INSTALLED_PC)"
	ln -sf librdmatop.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/librdmatop.so"
	@$(if $(wildcard man/*.3),tools/link-man-pages "$(DESTDIR)$(MANDIR)/man3")
	@test -n "$(DESTDIR)" || test "$$(id -u)" != 0 || ldconfig
endif

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/rdmatop" "$(DESTDIR)$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/librdmatop.so"
	@for pair in $(INSTALLED_DATA) $(INSTALLED_LIBRARY); do rm -vf "$(DESTDIR)$${pair#*:}"; done
	rm -f "$(INSTALLED_PC)" "$(DESTDIR)$(MANDIR)"/man3/rdmatop_*.3

# The man page's lists and the completions are printed from the program's own tables.
$(BUILD)/generate: $(BUILD)/tools/generate.o $(BUILD)/tools/completions.o $(INTERNALS)
	$(LINK) -o $@ $^ $(PKG_LIBS) $(LDLIBS)

generate: $(BUILD)/generate
	$< man <man/rdmatop.1 >$(BUILD)/rdmatop.1 && cp $(BUILD)/rdmatop.1 man/rdmatop.1
	$< bash >packaging/completions/rdmatop.bash
	$< zsh >packaging/completions/_rdmatop
	$< fish >packaging/completions/rdmatop.fish

picture: $(PROGRAM)
	$(PYTHON) tools/picture.py ./$(PROGRAM) docs

clean:
	rm -rf build rdmatop

include tests/tests.mk
-include packaging/packaging.mk bench/bench.mk tests/fuzz/fuzz.mk

.PHONY: all have-deps deps run install uninstall generate picture clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
