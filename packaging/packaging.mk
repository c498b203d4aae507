# Packages, and the builds for other machines. docs/install.md describes them.

DIST := rdmatop-$(VERSION)
DIST_DIR ?= build/dist
TARBALL := $(DIST_DIR)/$(DIST).tar.gz

# Of the last commit, so that nothing stray gets in.
dist:
	@mkdir -p $(DIST_DIR)
	git archive --prefix=$(DIST)/ -o $(TARBALL) HEAD

deb: dist
	rm -rf $(DIST_DIR)/$(DIST)
	tar -C $(DIST_DIR) -xf $(TARBALL)
	cd $(DIST_DIR)/$(DIST) && MAKEFLAGS= dpkg-buildpackage --no-sign
	rm -rf $(DIST_DIR)/$(DIST)

rpm: dist
	MAKEFLAGS= rpmbuild -tb --define '_topdir $(abspath $(DIST_DIR))/rpm' \
		--define '_rpmdir $(abspath $(DIST_DIR))' $(RPMBUILD_FLAGS) $(TARBALL)

# For the tests, which leave ./rdmatop as it is.
build-static: have-deps
	+@$(REMAKE) STATIC=1 BUILD=build/static PROGRAM=build/static/rdmatop CFLAGS=-O2 all
build-lab: build-static

test-package: build-static
	@tests/run package

ARM64_SYSROOT := $(abspath build/arm64/sysroot)
ARM64_LIBDIRS := $(ARM64_SYSROOT)/usr/lib/aarch64-linux-gnu:$(ARM64_SYSROOT)/lib/aarch64-linux-gnu
ARM64_RUN := qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$(ARM64_LIBDIRS)

$(ARM64_SYSROOT).done: packaging/arm64-sysroot
	$< $(ARM64_SYSROOT)
	touch $@

# Needs gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user, and downloads the libraries.
test-arm64: $(ARM64_SYSROOT).done
	+@PKG_CONFIG_SYSROOT_DIR=$(ARM64_SYSROOT) \
		PKG_CONFIG_LIBDIR=$(ARM64_SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
		$(REMAKE) BUILD=build/arm64 PROGRAM=build/arm64/rdmatop CC=aarch64-linux-gnu-gcc \
		AR=aarch64-linux-gnu-ar FLAVOUR_FLAGS=-Werror \
		CPPFLAGS='-isystem $(ARM64_SYSROOT)/usr/include' \
		LDFLAGS='$(addprefix -L,$(subst :, ,$(ARM64_LIBDIRS))) -Wl,-rpath-link,$(ARM64_LIBDIRS)' \
		all $(UNIT_TESTS:%=build/arm64/%)
	$(ARM64_RUN) build/arm64/rdmatop --demo --once
	@failed=; for test in $(UNIT_TESTS:%=build/arm64/%); do \
		if $(ARM64_RUN) $$test >$$test.log 2>&1; then echo "$$test: ok"; \
		else cat $$test.log; failed=1; fi; done; test -z "$$failed"

.PHONY: dist deb rpm build-static test-package test-arm64
