# make test [TESTS='FILE...'] [FILTER=REGEX], and make fuzz. See docs/testing.md.

TEST_PACKAGES += bats jq procps util-linux libcmocka-dev libclang-rt-dev

UNIT_TESTS := $(wildcard tests/unit/*_test.c)
FUZZ_TESTS := $(wildcard tests/fuzz/*_fuzz.c)
SYSTEM_TESTS := $(wildcard tests/system/*.bats)
GUEST_TESTS := guest-6.1+6.12
TESTS ?= unit fuzz system guest
FUZZ_SECONDS ?= 60

CHOSEN := $(patsubst unit,$(UNIT_TESTS),$(patsubst fuzz,$(FUZZ_TESTS),\
	$(patsubst system,$(SYSTEM_TESTS),$(patsubst guest,$(GUEST_TESTS),$(TESTS)))))
CHOSEN_FUZZERS := $(patsubst %.c,$(BUILD)/fuzz/%,$(filter %_fuzz.c,$(CHOSEN)))
WORKLOAD_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
# Under `make -j` the caller's job server is inherited.
PARALLEL_MAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: test test-programs workloads fuzz fuzzers

test:
	$(Q)packaging/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES)
	+$(Q)$(PARALLEL_MAKE) -s test-programs
	$(Q)BUILD=$(BUILD) tests/run $(CHOSEN)

test-programs: $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(CHOSEN))) \
	$(if $(CHOSEN_FUZZERS),fuzzers) $(if $(filter %.bats guest-%,$(CHOSEN)),all workloads)

workloads: $(WORKLOAD_PROGRAMS)

$(BUILD)/tests/unit/%_test: tests/unit/%_test.c $(LIBRARY)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) -MMD -MP $(LDFLAGS) $< $(filter %.o,$^) $(LIBRARY) \
		$(LIBS) -lcmocka -o $@

# Never sanitized: a workload is what is measured, and a sanitizer would add threads and frames.
$(BUILD)/tests/workloads/%: tests/workloads/%.c
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -D_GNU_SOURCE -std=gnu11 -pthread $(WARNINGS) -O2 -g -MMD -MP $< $(WORKLOAD_FLAGS) -o $@

$(BUILD)/tests/fuzz/%_fuzz: tests/fuzz/%_fuzz.c $(LIBRARY)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) -Wno-missing-prototypes -fsanitize=fuzzer -MMD -MP \
		$< $(filter %.o,$^) $(LIBRARY) $(LIBS) -o $@

fuzzers:
	+$(Q)$(PARALLEL_MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) SANITIZE=1 \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(CHOSEN_FUZZERS)

fuzz:
	$(Q)packaging/packages.sh install $(BUILD_PACKAGES) libclang-rt-dev
	+$(Q)$(MAKE) --no-print-directory fuzzers
	$(Q)BUILD=$(BUILD) FUZZ_SECONDS=$(FUZZ_SECONDS) tests/run $(filter %_fuzz.c,$(CHOSEN))

-include $(wildcard $(BUILD)/tests/*/*.d)
