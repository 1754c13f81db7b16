# Debian: apt-get install build-essential pkg-config libzmq3-dev libmsgpack-dev
MSGPACK := $(shell pkg-config --exists msgpack-c && echo msgpack-c || echo msgpack)
CFLAGS ?= -O2 -Wall -Wextra

controller: controller.c link.c radio.c link.h notchcast_shm.h radio.h
	$(CC) -std=c11 -D_POSIX_C_SOURCE=200809L $(CFLAGS) -o $@ $(filter %.c,$^) \
		$(shell pkg-config --cflags --libs libzmq $(MSGPACK)) -lm -pthread
