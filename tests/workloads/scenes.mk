TEST_PACKAGES += binutils libc6-dbg golang-go python3
BENCH_PACKAGES += linux-perf libbpf-tools redis-server redis-tools postgresql time

SCENERY := $(BUILD)/tests/workloads/scenery
NO_TABLES := -fno-asynchronous-unwind-tables -fno-unwind-tables

workloads: $(addprefix $(SCENERY)/,other linked bare first.so other.so goroutine)

$(BUILD)/tests/workloads/scenes: WORKLOAD_FLAGS = -fomit-frame-pointer -fno-stack-clash-protection
$(SCENERY)/other: WORKLOAD_FLAGS = -DSPIN=other_spin
$(SCENERY)/linked: WORKLOAD_FLAGS = $(NO_TABLES) -fno-omit-frame-pointer
$(SCENERY)/bare: WORKLOAD_FLAGS = $(NO_TABLES) -fomit-frame-pointer

$(addprefix $(SCENERY)/,other linked bare): tests/workloads/scenes.c tests/workloads/scenery/off_cpu.h
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -D_GNU_SOURCE -pthread -O2 $< $(WORKLOAD_FLAGS) -o $@

$(SCENERY)/%.so: tests/workloads/scenery/plugin.c
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -shared -fPIC -DNAME=in_$* $< -o $@

$(SCENERY)/goroutine: tests/workloads/scenery/goroutine.go
	$(call say,GO,$<)
	$(Q)GOCACHE=$(abspath $(BUILD))/go-cache GOPATH=$(abspath $(BUILD))/go go build -ldflags='-s -w' -o $@ $<
