"""A replay's figures as plain text, for the terminal and the page alike."""

import json
import math
from typing import Any, NamedTuple

Summary = dict[str, Any]

LABELS = {
    "none": "no notch",
    "fixed": "fixed notch",
    "react": "sense-and-react",
    "predict": "predict",
    "transmitted": "predict, as sent",
}


class Section(NamedTuple):
    verdict: str
    helps: bool | None
    header: list[str]
    rows: list[list[str]]
    key: str


def as_json(summary: Summary) -> str:
    """A figure with nothing to count is null."""
    return json.dumps(json.loads(json.dumps(summary), parse_constant=lambda _: None), indent=2)


def title(summary: Summary) -> str:
    return _printable(" + ".join(summary["recording"]["files"]))


def facts(summary: Summary) -> list[tuple[str, str]]:
    """What was understood."""
    read, service = summary["recording"], summary["service"]
    lines = [("format", read["format"])]
    if read["channels"]:
        ranges = [" to ".join(map(hertz, edges)) for edges in read["ranges_hz"]]
        band = ", ".join(ranges[:4]) + ", …" * (len(ranges) > 4) or "not stated"
        lines += [("band", band), ("bins", _bins(read)), ("units", read["units"])]
    if read["noise_db"] is not None:
        level = f"{read['noise_db']:.1f} dB a bin" if read["noise_db"] > -1000 else "none"
        if summary["detector"] == "service":
            rule = "busy as the detector decides, with no look ahead"
        elif read["threshold_db"] is None:
            rule = "busy as the service's detector decides"
        else:
            rule = f"busy above {read['threshold_db']:.1f} dB"
        lines.append(("noise level", f"{level}; {rule}"))
    if read["channels"] and not (summary["detector"] == "service" and read["noise_db"] is not None):
        lines.append(("busy", _busy(read["busy_share"])))
    lost = f", and {read['lost_pulses']:,} lost in gaps" if read["lost_pulses"] else ""
    pace = ", by the file's own times" if read["timed"] else ""
    lines.append(("rate", hertz(read["rate_hz"], 4) + pace if read["rate_hz"] else "not stated"))
    lines.append(("pulses", f"{read['pulses']:,}{lost}; each decided {summary['lead']} ahead"))
    if service:
        trips = ", ".join(f"{name} {us:,} µs" for name, us in service["round_trip_us"].items())
        behind = f"{service['behind_schedule_s']:.2f} s behind schedule"
        sent = f"{service['decisions']:,} decisions at {hertz(service['rate_hz'], 4)}"
        lines.append(("service", f"{sent}, {service['late']:,} late, ending {behind}"))
        lines.append(("round trip", trips))
    if summary["next"]["doa_deg"]:
        lines.append(("next bearings", ", ".join(f"{b:.2f}°" for b in summary["next"]["doa_deg"])))
    return lines + [("note", _printable(note)) for note in read["notes"]]


def spectrum_section(summary: Summary) -> Section:
    scores = summary["spectrum"]
    shares = ("collisions", "busy_missed", "bandwidth_kept")
    rows = [
        [
            LABELS[name],
            *(_figure(score[share], ".1%") for share in shares),
            _figure(score["brier"], ".4f"),
            _figure(score["loss_per_pulse"], ".3f"),
        ]
        for name, score in (*scores["strategies"].items(), ("transmitted", scores["transmitted"]))
        if score["pulses"]
    ]
    header = ["", "collisions", "busy missed", "bandwidth kept", "Brier", "loss"]
    key = (
        "Collisions: pulses that left a busy sub-channel open. Bandwidth kept: idle sub-channels "
        f"left open. Loss, per pulse: {summary['collision_cost']:g} for each busy one left open, "
        "1 for each idle one notched. The fixed notch is placed with hindsight. As sent: "
        + ("measured on the service's matrices, " if summary["service"] else "")
        + "within the [notch] limits, which by default never notch the whole band."
    )
    return Section(scores["verdict"], scores["prediction_helps"], header, rows, key)


def bearing_section(summary: Summary) -> Section:
    scores = summary["bearings"]
    rows = [
        [LABELS[name], *(_figure(error, ".3f", "°") for error in errors.values())]
        for name, errors in scores["strategies"].items()
        if scores["scored"]
    ]
    key = f"Errors against {scores['scored']:,} measured bearings, whose own noise they include."
    if scores["untracked"]:
        key += f" Not scored, as no track was confirmed: {scores['untracked']:,}."
    header = ["", "mean error", "median", "90th percentile"]
    return Section(scores["verdict"], scores["prediction_helps"], header, rows, key)


def hertz(hz: float, digits: int = 7) -> str:
    power = min(3, int(math.log10(max(abs(hz), 1)) // 3))
    return f"{hz / 1000**power:.{digits}g} {('', 'k', 'M', 'G')[power]}Hz"


def _bins(read: Summary) -> str:
    empty = read["bins_without_reading"]
    parts = f"{read['bins']:,}, as {read['channels']} sub-channel{'s' * (read['channels'] > 1)}"
    return parts + (f"; {empty:,} cells have no reading" if empty else "")


def _busy(shares: list[float]) -> str:
    busy = sorted((-share, channel) for channel, share in enumerate(shares) if share > 0)
    most = ", ".join(f"{channel} ({-share:.0%})" for share, channel in busy[:6])
    return (
        f"sub-channel {most}" + f", and {len(busy) - 6} more" * (len(busy) > 6) if busy else "never"
    )


def _figure(value: float, form: str, unit: str = "") -> str:
    return "–" if math.isnan(value) else f"{value:{form}}{unit}"


def _printable(text: str) -> str:
    """Text from a file must not reach a terminal as control codes."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
