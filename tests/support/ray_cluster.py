"""Run as a script: a two-node Ray cluster on loopback. Each line of input kills the second node."""

import os
import sys
from pathlib import Path


def environment(home):
    """Without all of these, Ray contacts outside addresses."""
    home.mkdir(exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    os.environ.update(environment(folder / "home"))
    from ray.cluster_utils import Cluster

    def add_node(name, **settings):
        os.environ.update(NODE_NAME=name, TALES_CACHE_HOME=str(folder / name))
        return cluster.add_node(
            num_cpus=1, node_ip_address="127.0.0.1", object_store_memory=2**27, **settings
        )

    cluster = Cluster()
    try:
        add_node("first", include_dashboard=False)
        second = add_node("second")
        print(cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.remove_node(second, allow_graceful=False)
    finally:
        cluster.shutdown()
