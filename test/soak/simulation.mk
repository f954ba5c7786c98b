# The extension's own objects, linked so that simulation.c stands in for the workers.
# Read after the Makefile; SIMULATION names the library to make.

SIMULATED = cluster_get placement_inspect inspect_many foreman_start foreman_next foreman_end \
	conversation_connection conversation_envelope conversation_send conversation_await

$(SIMULATION): $(EXTENSION_OBJECTS) $(EXTENSION_BUILD)/test/soak/simulation.o
	$(CC) $(CFLAGS) -shared $^ $(LDFLAGS) $(LDFLAGS_SL) $(EXTENSION_LDLIBS) \
		$(SIMULATED:%=-Wl,--wrap=%) -o $@

-include $(EXTENSION_BUILD)/test/soak/simulation.d
