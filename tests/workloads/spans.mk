# For sys/sdt.h, and for the time zones, strip and unshare that the tests of operations use.
TEST_PACKAGES += systemtap-sdt-dev tzdata binutils util-linux
LINT_PACKAGES += systemtap-sdt-dev

workloads: $(BUILD)/tests/workloads/libspans.so

$(BUILD)/tests/workloads/spans: WORKLOAD_FLAGS = -Wl,-rpath,'$$ORIGIN'

$(BUILD)/tests/workloads/libspans.so: tests/workloads/spans.c
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC -DLIBRARY $< -o $@
