LIBS += -lncursesw -ltinfo
BUILD_PACKAGES += libncurses-dev
TEST_PACKAGES += tmux bsdutils
BENCH_PACKAGES += htop
