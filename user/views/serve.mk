LIBS += -levent_extra -levent_core
BUILD_PACKAGES += libevent-dev
TEST_PACKAGES += prometheus curl jq systemd iproute2
