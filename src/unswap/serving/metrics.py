"""What the server counts for Prometheus."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        shared: dict[str, Any] = {"namespace": "unswap", "registry": self.registry}
        self.requests = Counter("requests", "Requests answered.", ["route", "status"], **shared)
        self.seconds = Histogram("request_seconds", "Time to a successful answer.", ["route"], **shared)
        self.batch = Histogram("batch_requests", "Requests in a batch.", buckets=(1, 2, 4, 8, 16, 32, 64), **shared)
        self.suspicion = Histogram("suspicion", "Of each text repaired.", buckets=(0.1, 0.5, 0.9, 0.99), **shared)
        self.queue = Gauge("queue_places", "Places taken in the queues.", **shared)
        self.uploads = Gauge("upload_bytes", "Bytes held of bodies that are still arriving.", **shared)
