BENCH_PACKAGES += linux-perf stress-ng time

bench-programs: $(BUILD)/tests/bench/simulated

$(BUILD)/tests/bench/simulated: tests/bench/simulated.c $(LIBRARY)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) -MMD -MP $(LDFLAGS) $< $(LIBRARY) $(LIBS) -o $@
