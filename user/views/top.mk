LIBS += -lncursesw -ltinfo
BUILD_PACKAGES += libncurses-dev
TEST_PACKAGES += tmux
BENCH_PACKAGES += tmux htop
