"""A flowgraph for bridge.py, at the service's default sizes. Run it with GNU Radio's Python.

    hopping tone + noise → FFT → |·|² → ZMQ PUB Sink      ZMQ SUB Source → one stream per element

It prints how far below its mean the first element's spectrum lies where the tone is on that pulse.
"""

import argparse
import time

import numpy as np
from gnuradio import analog, blocks, fft, gr, zeromq

BINS, CHANNELS, ELEMENTS, SAMPLES = 1024, 16, 16, 1024
HOPS = np.array([2, 11, 5, 14, 8])  # the tone's sub-channel, pulse by pulse
TONE_CYCLES = (HOPS + 0.5) / CHANNELS - 0.5  # per sample
PULSES, PULSES_PER_S = 400, 100


def sense(graph, address, key):
    tones = np.exp(2j * np.pi * np.outer(TONE_CYCLES, np.arange(BINS)))
    received = blocks.add_cc()
    graph.connect(blocks.vector_source_c(tones.ravel(), repeat=True), (received, 0))
    graph.connect(analog.noise_source_c(analog.GR_GAUSSIAN, 0.1), (received, 1))
    graph.connect(
        received,
        blocks.throttle(gr.sizeof_gr_complex, BINS * PULSES_PER_S),
        blocks.stream_to_vector(gr.sizeof_gr_complex, BINS),
        fft.fft_vcc(BINS, True, fft.window.blackmanharris(BINS), shift=True),
        blocks.complex_to_mag_squared(BINS),
        zeromq.pub_sink(gr.sizeof_float, BINS, address, key=key),
    )


def transmit(graph, address, key):
    """Returns the sink of element 0. A radio's channels go where these sinks are."""
    elements = blocks.vector_to_streams(gr.sizeof_gr_complex, ELEMENTS)
    graph.connect(zeromq.sub_source(gr.sizeof_gr_complex, ELEMENTS, address, key=key), elements)
    first = blocks.vector_sink_c()
    graph.connect((elements, 0), first)
    for element in range(1, ELEMENTS):
        graph.connect((elements, element), blocks.null_sink(gr.sizeof_gr_complex))
    return first


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectra", default="tcp://127.0.0.1:5560")
    parser.add_argument("--samples", default="tcp://127.0.0.1:5561")
    parser.add_argument("--key", default="")
    options = parser.parse_args()

    graph = gr.top_block()
    sense(graph, options.spectra, options.key)
    sink = transmit(graph, options.samples, options.key)
    time.sleep(0.5)  # a PUB sink drops what it sends before the bridge has connected
    graph.start()
    deadline_s = time.monotonic() + 30
    while sink.nitems_read(0) < PULSES * SAMPLES and time.monotonic() < deadline_s:
        time.sleep(0.1)
    graph.stop()
    graph.wait()
    if len(sink.data()) < PULSES * SAMPLES:
        raise SystemExit("too few samples came back; is bridge.py running?")

    pulses = np.reshape(sink.data()[: PULSES * SAMPLES], (PULSES, SAMPLES))
    power = np.abs(np.fft.fft(pulses)) ** 2
    learned = np.arange(PULSES // 2, PULSES)
    at_tone = power[learned, np.round(TONE_CYCLES * SAMPLES).astype(int)[learned % HOPS.size]]
    depth_db = 10 * np.log10(power[learned].mean() / (at_tone.mean() + 1e-30))
    print(f"pulses={PULSES} notch_depth_db={depth_db:.0f}")


if __name__ == "__main__":
    main()
