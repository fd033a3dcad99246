.PHONY: pictures picture-timeline

pictures: picture-timeline

picture-timeline:
	$(Q)packaging/packages.sh install $(BUILD_PACKAGES) chromium nodejs fonts-dejavu-core pngquant
	+$(Q)$(PARALLEL_MAKE) -s all $(BUILD)/tests/workloads/actors
	$(Q)BUILD=$(BUILD) tests/pictures/timeline.sh docs/images/timeline.png
