"""The parts of the benchmark. Apart from the rest, so that the command line need not import that."""

from enum import StrEnum


class Part(StrEnum):
    FEATURES = "features"
    AGENT = "agent"
    IDENTIFY = "identify"
    SERVER = "server"
    WORKERS = "workers"
    PICTURES = "pictures"
    DOORS = "doors"
    BADGES = "badges"
    FAILOVER = "failover"
    BULK = "bulk"
    GROWTH = "growth"
    INDEX = "index"
    START = "start"
