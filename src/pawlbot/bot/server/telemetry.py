"""Structured logs and Prometheus metrics. `/metrics` is unauthenticated, so no label names a repository."""

import logging
import sys

import stamina
import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from structlog.typing import Processor

_FAST = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)
_SLOW = (0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.deliveries = Counter("pawl_deliveries", "Webhook deliveries, by answer.", ["status"], registry=registry)
        self.intake_seconds = Histogram("pawl_intake_seconds", "Time to answer.", buckets=_FAST, registry=registry)
        self.jobs = Counter("pawl_jobs", "Jobs carried out.", ["kind", "outcome"], registry=registry)
        self.job_seconds = Histogram("pawl_job_seconds", "Time a job took.", ["kind"], buckets=_SLOW, registry=registry)
        self.running = Gauge("pawl_jobs_running", "Jobs that this server is carrying out.", registry=registry)
        self.inbox = Gauge("pawl_inbox_jobs", "Stored jobs: running, waiting or not yet due.", registry=registry)
        self.requests = Counter("pawl_github_requests", "Calls to GitHub.", ["method", "status"], registry=registry)
        self.redeliveries = Counter("pawl_redeliveries", "Missed deliveries asked for again.", registry=registry)
        self.mirror_bytes = Gauge("pawl_mirror_bytes", "Disk used by mirrors and caches.", registry=registry)

    def count_request(self, method: str, status: int) -> None:
        self.requests.labels(method, status).inc()


def configure_logging(log_format: str) -> None:
    """One line on standard error for each event of Pawl's, and for each warning of a library's."""
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.format_exc_info,  # with no local variables, which hold tokens
    ]
    renderer: Processor = (
        structlog.processors.JSONRenderer()
        if log_format == "json"
        else structlog.processors.KeyValueRenderer(key_order=["time", "level", "event"])
    )
    # Through `logging`, which survives a log that cannot be written.
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    stamina.instrumentation.set_on_retry_hooks([])  # `pawl_github_requests` counts the failed attempts
    logger = logging.getLogger("pawl")
    logger.setLevel(logging.INFO)
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda: logger,
        cache_logger_on_first_use=True,
    )
