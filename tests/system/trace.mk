TEST_PACKAGES += trace-cmd protobuf-compiler python3 bsdutils
