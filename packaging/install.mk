# make install, uninstall, deb and static. See docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/tidemark
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions

DEB_PACKAGES := dpkg-dev binutils
# What the libraries' archives need in turn.
STATIC_PACKAGES := liblzma-dev libbz2-dev libzstd-dev
STATIC_LIBS := -llzma -lbz2 -lzstd
TEST_PACKAGES += $(DEB_PACKAGES) $(STATIC_PACKAGES) lintian man-db zsh tmux git systemd

SHARE := $(BUILD)/share

.PHONY: install uninstall deb static

$(SHARE)/made: $(BUILD)/tidemark
	$(call say,GEN,$(SHARE))
	$(Q)rm -rf $(SHARE) && mkdir -p $(SHARE)
	$(Q)$< generate bash >$(SHARE)/tidemark.bash
	$(Q)$< generate zsh >$(SHARE)/tidemark.zsh
	$(Q)$< generate man >$(SHARE)/tidemark.1
	$(Q)for command in $$($< generate commands); do \
		$< generate man $$command >$(SHARE)/tidemark-$$command.1 || exit; done
	$(Q)touch $@

# So that `sudo make install` after `make` leaves nothing of root's in the build folder.
all: $(SHARE)/made

install: all
	$(call say,INSTALL,"$(DESTDIR)$(PREFIX)")
	$(Q)install -D $(BUILD)/tidemark "$(DESTDIR)$(BINDIR)/tidemark"
	$(Q)install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(SHARE)/*.1
	$(Q)install -D -m 644 $(SHARE)/tidemark.bash "$(DESTDIR)$(BASHDIR)/tidemark"
	$(Q)install -D -m 644 $(SHARE)/tidemark.zsh "$(DESTDIR)$(ZSHDIR)/_tidemark"
	$(Q)install -D -m 644 packaging/alerts.yml "$(DESTDIR)$(DATADIR)/tidemark/alerts.yml"
	$(Q)sed 's|/usr/bin|$(BINDIR)|' packaging/tidemark.service | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/tidemark.service"
	$(Q)for file in $(wildcard README.md docs/*.md docs/images/*); do \
		install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done

uninstall:
	$(call say,REMOVE,"$(DESTDIR)$(PREFIX)")
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/tidemark" "$(DESTDIR)$(MANDIR)"/man1/tidemark.1 \
		"$(DESTDIR)$(MANDIR)"/man1/tidemark-*.1 "$(DESTDIR)$(BASHDIR)/tidemark" \
		"$(DESTDIR)$(ZSHDIR)/_tidemark" "$(DESTDIR)$(UNITDIR)/tidemark.service" \
		"$(DESTDIR)$(DATADIR)/tidemark/alerts.yml" \
		$(foreach file,$(wildcard README.md docs/*.md docs/images/*),"$(DESTDIR)$(DOCDIR)/$(file)")
	$(Q)for folder in "$(DOCDIR)/docs/images" "$(DOCDIR)/docs" "$(DOCDIR)" "$(DATADIR)/tidemark"; do \
		[ ! -d "$(DESTDIR)$$folder" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$folder"; done

deb: all
	$(Q)packaging/packages.sh check $(DEB_PACKAGES)
	$(Q)rm -rf $(BUILD)/deb
	$(Q)$(MAKE) --no-print-directory install DESTDIR=$(abspath $(BUILD))/deb/root PREFIX=/usr \
		UNITDIR=/lib/systemd/system ZSHDIR=/usr/share/zsh/vendor-completions
	$(Q)packaging/deb/build.sh $(VERSION) $(BUILD)/deb $(BUILD)

static: $(BUILD)/tidemark-static

$(BUILD)/tidemark-static: packaging/static.c $(filter $(BUILD)/user/cli/%,$(USER_OBJECTS)) $(LIBRARY)
	$(Q)packaging/packages.sh check $(STATIC_PACKAGES)
	$(call say,LINK,$@)
	$(Q)$(CC) $(USER_CFLAGS) $(LDFLAGS) -static-pie -s $^ \
		-Wl,--start-group $(LIBS) $(STATIC_LIBS) -Wl,--end-group -o $@
