# `make install` and `make uninstall`. The pkg-config and CMake files hold only relative paths, so the tree can move.
.PHONY: install uninstall

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

VERSION := $(shell sed -n 's/^.define WEFT_VERSION "\(.*\)"/\1/p' include/weft.h)
HEADERS := weft.h weft/cblas.h $(if $(filter 1,$(OPENCL)),weft_opencl.h)
PACKAGE_FILES := pkgconfig/weft.pc pkgconfig/weft-cblas.pc cmake/weft/weft-config.cmake \
    cmake/weft/weft-config-version.cmake
TO_PREFIX = $(DESTDIR)$(PREFIX)
TO_LIBDIR = $(DESTDIR)$(LIBDIR)
FILL_IN = sed -e 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(WEFT_LIBS)|' \
    -e "s|@LIBDIR_TO_PREFIX@|$$(realpath -ms --relative-to="$(LIBDIR)" "$(PREFIX)/")|"

install: all
	for header in $(HEADERS); do install -Dm644 include/$$header "$(TO_PREFIX)/include/$$header" || exit; done
	install -Dm755 $(BUILD)/weft-bench "$(TO_PREFIX)/bin/weft-bench"
	install -Dm644 LICENSE "$(TO_PREFIX)/share/doc/weft/LICENSE"
	install -Dm644 $(BUILD)/libweft.a "$(TO_LIBDIR)/libweft.a"
	install -m755 $(BUILD)/$(SONAME) "$(TO_LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(TO_LIBDIR)/libweft.so"
	for file in $(PACKAGE_FILES); do \
	    $(FILL_IN) packaging/$${file##*/}.in | install -Dm644 /dev/stdin "$(TO_LIBDIR)/$$file" || exit; done
ifeq ($(DESTDIR),)
	@if [ "$$(id -u)" = 0 ] && /sbin/ldconfig -NXv 2>/dev/null | grep -q "^$(LIBDIR):"; then /sbin/ldconfig; fi
endif

uninstall:
	for header in $(HEADERS); do rm -f "$(TO_PREFIX)/include/$$header"; done
	for file in libweft.a libweft.so $(SONAME) $(PACKAGE_FILES); do rm -f "$(TO_LIBDIR)/$$file"; done
	rm -f "$(TO_PREFIX)/bin/weft-bench" "$(TO_PREFIX)/share/doc/weft/LICENSE"
	-rmdir "$(TO_PREFIX)/include/weft" "$(TO_PREFIX)/share/doc/weft" "$(TO_LIBDIR)/cmake/weft"
