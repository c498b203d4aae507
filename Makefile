# make            build ./rdmatop; installs and downloads nothing
# make deps run   install the build packages, build, and start it
# make test-deps test

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3

# Each flavour of build has its own folder, and its own flags.
BUILD ?= build/release
PROGRAM ?= rdmatop
FLAVOUR_FLAGS ?=

PACKAGES := libnl-3.0 libnl-route-3.0 ncursesw
# Expanded late, so that `make deps all` sees what deps has just installed.
PKG_CFLAGS = $(eval PKG_CFLAGS := $$(patsubst -I%,-isystem %,$$(filter -I%,\
	$$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))))$(PKG_CFLAGS)
PKG_LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers
BASE_FLAGS = -std=c11 -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -pthread $(WARNINGS) -Iinclude -Isrc $(PKG_CFLAGS)
COMPILE = $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(FLAVOUR_FLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(FLAVOUR_FLAGS) $(LDFLAGS)

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
# Everything but main(), for the tests and tools to link against.
INTERNALS := $(BUILD)/internals.a

all: $(PROGRAM)

$(PROGRAM): $(BUILD)/src/cli/main.o $(INTERNALS)
	$(LINK) -o $@ $^ $(PKG_LIBS) -lm $(LDLIBS)

$(INTERNALS): $(filter-out %/main.o,$(OBJECTS))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c | check-deps
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

check-deps: | $(filter deps test-deps,$(MAKECMDGOALS))
	@$(PKG_CONFIG) --exists $(PACKAGES) 2>/dev/null || \
		{ echo "Missing pkg-config or one of: $(PACKAGES). Run: make deps" >&2; exit 1; }

deps:
	@tools/install-packages build

run: $(PROGRAM)
	@tools/run-or-demo ./$(PROGRAM)

install: all
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/rdmatop"
	install -D -m 644 man/rdmatop.1 "$(DESTDIR)$(MANDIR)/man1/rdmatop.1"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/rdmatop" "$(DESTDIR)$(MANDIR)/man1/rdmatop.1"

clean:
	rm -rf build rdmatop

include tests/tests.mk

.PHONY: all check-deps deps run install uninstall clean
.SECONDARY:
.DELETE_ON_ERROR:
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
