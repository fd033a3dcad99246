workloads: $(BUILD)/tests/synthetic/top

$(BUILD)/tests/synthetic/top: tests/synthetic/top.c $(LIBRARY)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) -MMD -MP $(LDFLAGS) $< $(LIBRARY) $(LIBS) -o $@
