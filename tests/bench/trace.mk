BENCH_PACKAGES += linux-perf libbpf-tools
