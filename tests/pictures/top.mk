.PHONY: pictures picture-top

pictures: picture-top

picture-top:
	$(Q)packaging/packages.sh install $(BUILD_PACKAGES) tmux librsvg2-bin fonts-dejavu-core pngquant
	+$(Q)$(PARALLEL_MAKE) -s all $(BUILD)/tests/workloads/actors
	$(Q)BUILD=$(BUILD) tests/pictures/top.sh docs/images/top.png
