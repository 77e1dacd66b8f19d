# What the tests of host safety and of the tuner need.
$(BUILD)/test/static-plugin.so: $(BUILD)/obj/test/plugin/plugin.c.o $(BUILD)/libweft.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-Bsymbolic -o $@ $^ $(WEFT_LIBS)

$(BUILD)/test/test_host_loading: $(BUILD)/libweft.so $(BUILD)/test/static-plugin.so

# The tuner's test supplies the times.
$(BUILD)/test/test_bench_tune: TEST_LIBS += -Wl,--wrap=contender_turn
