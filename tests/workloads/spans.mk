# For sys/sdt.h, and for the time zones, strip and unshare that the tests of operations use.
TEST_PACKAGES += systemtap-sdt-dev tzdata binutils util-linux
LINT_PACKAGES += systemtap-sdt-dev
