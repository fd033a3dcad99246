LIBS += -lprotobuf-nanopb
BUILD_PACKAGES += libnanopb-dev
