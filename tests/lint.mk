# make lint [FILES='FILE...']. Another checker joins with `lint-files: TARGET`.

LINT_PACKAGES += clang-format clang-tidy shellcheck libcmocka-dev

FILES ?= $(shell find $(wildcard .ci bpf include packaging tests user vmlinux) -type f -not -path '*/seeds/*')
LINT_FILES := $(FILES)
LINT_C := $(filter %.c %.h,$(LINT_FILES))
LINT_TIDY := $(addprefix tidy/,$(filter %.c,$(LINT_FILES)))
LINT_SHELL = $(sort $(filter %.sh %.bash %.bats,$(LINT_FILES)) \
	$(shell grep -lE '^.!/bin/(ba)?sh' $(LINT_FILES) /dev/null))

.PHONY: lint lint-files lint-format lint-shell $(LINT_TIDY)

lint:
	$(Q)packaging/packages.sh install $(BUILD_PACKAGES) $(LINT_PACKAGES)
	+$(Q)$(PARALLEL_MAKE) -s --keep-going --output-sync lint-files

lint-files: lint-format lint-shell $(LINT_TIDY)

lint-format:
	$(Q)$(if $(LINT_C),clang-format --dry-run --Werror $(LINT_C))

lint-shell:
	$(Q)$(if $(LINT_SHELL),shellcheck --external-sources --source-path=SCRIPTDIR $(LINT_SHELL))

TIDY_FLAGS = $(USER_CPPFLAGS) -std=gnu11 $(WARNINGS)
$(filter %.bpf.c,$(LINT_TIDY)): TIDY_FLAGS = $(BPF_CFLAGS)

$(LINT_TIDY): tidy/%: % | $(SKELETON)
	$(Q)clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
