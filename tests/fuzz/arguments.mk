$(BUILD)/tests/fuzz/arguments_fuzz: $(filter-out %/main.o,$(filter $(BUILD)/user/cli/%,$(USER_OBJECTS)))
