# Builds $(BUILD)/tidemark. Each folder adds its libraries, packages and rules in a *.mk file.

VERSION := 0.2.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2))

# WERROR=1 makes warnings fatal. SANITIZE=1 adds ASan and UBSan: give it its own BUILD.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
USER_CPPFLAGS = -D_GNU_SOURCE -DTIDEMARK_VERSION='"$(VERSION)"' -Iinclude -Iuser -I. \
	-isystem $(BUILD)/gen $(CPPFLAGS)
USER_CFLAGS = -std=gnu11 -pthread $(WARNINGS) -Wmissing-prototypes $(SANITIZERS) $(CFLAGS)
BPF_ARCH := $(shell uname -m | sed 's/x86_64/x86/; s/aarch64/arm64/')
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -std=gnu11 $(WARNINGS) -D__TARGET_ARCH_$(BPF_ARCH) \
	-fdebug-prefix-map=$(CURDIR)=. -Iinclude -Ivmlinux -idirafter /usr/include/$(shell $(CC) -print-multiarch)

USER_SOURCES := $(wildcard user/*/*.c user/*/*/*.c)
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/%.o)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))
SKELETON := $(BUILD)/gen/tidemark.skel.h
# Everything but the commands, for tests and benchmarks to link.
LIBRARY := $(BUILD)/libtidemark.a

# What the *.mk files add to: linker flags, and Debian packages by what needs them.
LIBS := -lbpf -lelf -lz -lm
BUILD_PACKAGES := gcc libc6-dev clang bpftool libbpf-dev libelf-dev zlib1g-dev
TEST_PACKAGES :=
BENCH_PACKAGES :=

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean run prerequisites

all: $(BUILD)/tidemark

include $(wildcard user/*/*.mk user/*/*/*.mk tests/*.mk tests/*/*.mk packaging/*.mk)

prerequisites:
	$(Q)packaging/packages.sh check $(BUILD_PACKAGES)

run:
	$(Q)packaging/packages.sh install $(BUILD_PACKAGES)
	$(Q)$(MAKE) --no-print-directory -j$(shell nproc) all
	$(BUILD)/tidemark stat --duration 3s --limit 10

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c | prerequisites
	$(call say,BPF,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -c $< -o $@

$(SKELETON): $(BPF_OBJECTS)
	$(call say,SKEL,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(BUILD)/gen/tidemark.bpf.o $^
	$(Q)$(BPFTOOL) gen skeleton $(BUILD)/gen/tidemark.bpf.o name tidemark_bpf >$@

# -MD rather than -MMD: the skeleton is a system header, to keep generated code out of the warnings.
$(BUILD)/user/%.o: user/%.c | $(SKELETON)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) -MD -MP -c $< -o $@

$(LIBRARY): $(filter-out $(BUILD)/user/cli/%,$(USER_OBJECTS))
	$(call say,AR,$@)
	$(Q)rm -f $@
	$(Q)$(AR) qcs $@ $^

$(BUILD)/tidemark: $(filter $(BUILD)/user/cli/%,$(USER_OBJECTS)) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(CC) $(USER_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(USER_OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
