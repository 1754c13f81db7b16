/* Holds one matrix in place while it floods the service. Prints what was sent, dropped and read. */
#include <assert.h>
#include <stdlib.h>

#include "notchcast_shm.h"

/* {"v": 1, "pulse": N, "look_deg": N % 40, "padding": bin}, of a size that keeps changing */
static bool observe(Notchcast *link, uint32_t pulse) {
    static char frame[1 << 17] = "\x84\xa1v\x01\xa5pulse\xcd..\xa8look_deg.\xa7padding\xc5..";
    uint16_t padding = pulse * 7919;
    frame[11] = pulse >> 8, frame[12] = pulse, frame[22] = pulse % 40;
    frame[32] = padding >> 8, frame[33] = padding;
    return notchcast_send(link, frame, 34 + padding);
}

int main(int argc, char **argv) {
    Notchcast link = notchcast_open(argv[argc - 1], NOTCHCAST_MATRIX);
    while (!notchcast_attached(&link) && !link.refusal) notchcast_sleep(&link, 1);
    assert(observe(&link, 0));
    NotchcastMessage held, later;
    while (!notchcast_receive(&link, &held)) notchcast_sleep(&link, 1000);
    void *copy = memcpy(malloc(held.sizes[2]), held.data[2], held.sizes[2]);

    int sent = 1, dropped = 0, read = 0;
    while (sent < 5000) {
        if (observe(&link, sent))
            sent++;
        else
            dropped++, poll(NULL, 0, 1);
        read += notchcast_receive(&link, &later);
    }
    assert(held.frames == 3 && memcmp(copy, held.data[2], held.sizes[2]) == 0);
    free(copy);
    notchcast_close(&link);
    printf("%d %d %d\n", sent, dropped, read);
}
