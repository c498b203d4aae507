"""What is measured, as plain values. None is unknown, and never stands for 0."""
from __future__ import annotations

import dataclasses
from typing import Any, Dict, Mapping


@dataclasses.dataclass(frozen=True)
class Traffic:
    """The sum over the ports, each of which is in ports under its label, such as mlx5_0/1.

    rails is the same sum over the rails alone, without a storage or a front-end port. A port has
    no rails of its own.

    A margin says how far off the bytes may be. Errors are known only with errors=True. A rate
    is None, though its bytes are known, if the span was too short to tell them from the traffic
    around it, or if the link cannot have carried them in its time.
    """

    wall_s: float
    estimated: bool = False
    tx_bytes: int | None = None
    rx_bytes: int | None = None
    tx_gbps: float | None = None
    rx_gbps: float | None = None
    tx_packets: int | None = None
    rx_packets: int | None = None
    tx_margin_bytes: int | None = None
    rx_margin_bytes: int | None = None
    drops: int | None = None
    retransmits: int | None = None
    congestion: int | None = None
    link_errors: int | None = None
    app_errors: int | None = None
    ports: Mapping[str, Traffic] = dataclasses.field(default_factory=dict, repr=False)
    rails: Traffic | None = dataclasses.field(default=None, repr=False)

    def as_dict(self) -> dict[str, float]:
        """The known numbers, as a logger takes them."""
        return {name: value for name in _NUMBERS if (value := getattr(self, name)) is not None}

    def __str__(self) -> str:
        ways = (("TX", self.tx_bytes, self.tx_gbps, self.tx_margin_bytes),
                ("RX", self.rx_bytes, self.rx_gbps, self.rx_margin_bytes))
        return f"{self.wall_s * 1e3:.1f} ms" + "".join(
            f", {way} -" if moved is None else
            f", {way} {moved / 1e6:.1f}{f' +- {margin / 1e6:.1f}' if margin else ''} MB"
            f" at {'-' if gbps is None else f'{gbps:.1f}'} Gb/s"
            for way, moved, gbps, margin in ways)


_NUMBERS = [field.name for field in dataclasses.fields(Traffic)
            if field.name not in ("estimated", "ports", "rails")]


@dataclasses.dataclass(frozen=True)
class Spread:
    min: float | None
    median: float | None
    p99: float | None
    max: float | None


@dataclasses.dataclass(frozen=True)
class Summary:
    """All the spans of one name, kind and set of parameters: their total, and how they vary.

    coverage is the share of their time that the total's bytes are of: at least 0.99, or None.
    """

    name: str
    parameters: Mapping[str, int]
    count: int
    total: Traffic
    wall_s: Spread
    tx_gbps: Spread
    rx_gbps: Spread
    coverage: float | None


class _UnknownPorts(Dict[str, Traffic]):
    """Empty, yet it answers for any label, so that a script which names a port runs on."""

    wall_s = 0.0

    def __missing__(self, label: str) -> Traffic:
        return Traffic(self.wall_s)


def unknown_traffic(wall_s: float, estimated: bool = False) -> Traffic:
    ports = _UnknownPorts()
    ports.wall_s = wall_s
    return Traffic(wall_s, estimated, ports=ports, rails=Traffic(wall_s, estimated))


def traffic_of(found: Mapping[str, Any]) -> Traffic:
    shared = {key: found[key] for key in ("wall_s", "estimated")}
    ports = {f"{port['device']}/{port['port']}": traffic_of({**shared, **port})
             for port in found.get("ports", ())}
    rails = traffic_of({**shared, **found["rails"]}) if "rails" in found else None
    return Traffic(estimated=found["estimated"], ports=ports, rails=rails,
                   **{name: found[name] for name in _NUMBERS})


def summary_of(row: Mapping[str, Any]) -> Summary:
    return Summary(row["name"], row["parameters"], row["count"], traffic_of(row),
                   coverage=row["coverage"],
                   **{key: Spread(**spread) for key, spread in row["each"].items()})
