$(BUILD)/tests/workloads/actors: $(wildcard tests/workloads/actors/*)
$(BUILD)/tests/workloads/actors: WORKLOAD_FLAGS = tests/workloads/actors/steps.c
