# `make resnet18` builds the image classifier and prepares its weights. MODEL is a name on Hugging Face, or a folder.
.PHONY: resnet18

MODEL ?= timm/resnet18.a1_in1k
CLASSIFY_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(wildcard examples/resnet18/*.c))

resnet18: $(BUILD)/classify $(BUILD)/resnet18.safetensors
	@echo 'Now run: $^ IMAGE...'

$(CLASSIFY_OBJECTS): | $(BUILD)/obj/have-classify

$(BUILD)/classify: $(CLASSIFY_OBJECTS) $(BUILD)/libweft.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lturbojpeg -lpng -lcjson $(WEFT_LIBS)

# A model that the user names is prepared every time, since the last one may have been another.
ifneq ($(origin MODEL),file)
.PHONY: $(BUILD)/resnet18.safetensors
endif
$(BUILD)/resnet18.safetensors: examples/resnet18/prepare.py
	@mkdir -p $(@D)
	python3 $< '$(MODEL)' $@
