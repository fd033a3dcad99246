LIBS += -lexpat
BUILD_PACKAGES += libexpat1-dev
