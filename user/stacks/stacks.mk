# libdw's own dependencies are named for static linking.
LIBS := -ldw -liberty $(LIBS) -Wl,--push-state,--as-needed -llzma -lbz2 -Wl,--pop-state
BUILD_PACKAGES += libdw-dev libiberty-dev liblzma-dev libbz2-dev
