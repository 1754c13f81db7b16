from contextlib import suppress

from notchcast.cli._options import ConfigFile, load_config


def monitor(config: ConfigFile = None) -> None:
    """Watch a running service: waterfall, prediction, bearings, latency and drops."""
    from rich.console import Console, RenderableType
    from rich.live import Live

    from notchcast.server.machine import lower_priority
    from notchcast.tools.launch import connect
    from notchcast.tools.monitor import Sampler, render, waterfall_rows

    settings, console = load_config(config), Console()
    lower_priority(settings.realtime)
    with connect(settings, topics=()) as client, suppress(KeyboardInterrupt):
        sampler = Sampler(client)

        def frame() -> RenderableType:
            return render(sampler.frame(waterfall_rows(console.height)), *console.size)

        if not console.is_terminal:  # a pipe gets one frame
            console.print(frame())
            return
        with Live(console=console, screen=True, auto_refresh=False) as live:
            while True:
                live.update(frame(), refresh=True)
