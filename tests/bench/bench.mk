# make bench [BENCH='NAME...'] runs tests/bench/NAME.sh. See docs/testing.md.

BENCH_PACKAGES += libbpf-tools linux-perf sysstat stress-ng redis-server redis-tools postgresql time
BENCH ?= $(filter-out soak,$(basename $(notdir $(wildcard tests/bench/*.sh))))

UAPI = -idirafter /usr/include/$(shell $(CC) -print-multiarch)

.PHONY: bench bench-programs

bench:
	$(Q)packaging/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES)
	+$(Q)$(PARALLEL_MAKE) -s bench-programs
	$(Q)status=0; for name in $(BENCH); do \
		echo "== $$name"; BUILD=$(BUILD) tests/bench/$$name.sh || status=1; echo; \
	done; exit $$status

bench-programs: all workloads $(BUILD)/tests/bench/variants

$(BUILD)/gen/variants.skel.h: tests/bench/variants.bpf.c | prerequisites
	$(call say,SKEL,$@)
	$(Q)mkdir -p $(@D) $(BUILD)/tests/bench
	$(Q)$(CLANG) $(BPF_CFLAGS) $(UAPI) -MMD -MP -MT $@ -c $< -o $(BUILD)/tests/bench/variants.bpf.o
	$(Q)$(BPFTOOL) gen skeleton $(BUILD)/tests/bench/variants.bpf.o name variants_bpf >$@

$(BUILD)/tests/bench/variants: tests/bench/variants.c $(BUILD)/gen/variants.skel.h
	$(call say,CC,$<)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) $(LDFLAGS) $< -lbpf -o $@

tidy/tests/bench/variants.c: $(BUILD)/gen/variants.skel.h
tidy/tests/bench/variants.bpf.c: BPF_CFLAGS += $(UAPI)
