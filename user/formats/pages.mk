# The assembler embeds these, which the compiler's list of dependencies does not know.
PAGE_FILES := $(wildcard user/formats/pages/*.js user/formats/pages/*.css user/formats/pages/*.html)
$(patsubst %.c,$(BUILD)/%.o,$(wildcard user/formats/pages/*.c)): $(PAGE_FILES)
