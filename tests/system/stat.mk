TEST_PACKAGES += python3 bsdutils
