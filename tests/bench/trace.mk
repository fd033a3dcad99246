BENCH_PACKAGES += time stress-ng linux-perf libbpf-tools python3
