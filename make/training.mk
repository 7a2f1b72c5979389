$(BUILD)/src/train/%.o $(BUILD)/src/model/dataset.o: override CFLAGS += -O3
