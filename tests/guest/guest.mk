TEST_PACKAGES += qemu-system-x86 busybox-static cpio xz-utils
