# The two HTML pages: their tests in Chromium, and the check of their types.

TEST_PACKAGES += chromium nodejs fonts-dejavu-core golang-go
LINT_PACKAGES += node-typescript

$(BUILD)/tests/pages/fixture: tests/pages/fixture.c $(LIBRARY)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) -MMD -MP $(LDFLAGS) $< $(LIBRARY) $(LIBS) -o $@

$(BUILD)/tests/workloads/phases: WORKLOAD_FLAGS = -O0

workloads: $(BUILD)/tests/pages/fixture

PAGE_CHECKS := $(addprefix lint-page-,$(if $(filter %.js,$(LINT_FILES)),flame timeline))
.PHONY: $(PAGE_CHECKS)
lint-files: $(PAGE_CHECKS)

$(PAGE_CHECKS): lint-page-%:
	$(Q)tsc --allowJs --checkJs --noEmit --strict --skipLibCheck --target es2022 \
		user/formats/pages/page.js user/formats/pages/$**.js
