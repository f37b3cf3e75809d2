import os
from functools import partial

import cv2
import pytest
from distributed import Client

from polarcore.engine.cluster import _on_one_thread, open_cluster


def test_a_shared_worker_gets_its_thread_limits_back():
    before, during = cv2.getNumThreads(), []
    cv2.setNumThreads(3)
    _on_one_thread(lambda: (_on_one_thread(int), during.append(cv2.getNumThreads())))
    assert (during, cv2.getNumThreads()) == ([1], 3)
    cv2.setNumThreads(before)


@pytest.mark.slow
def test_our_own_workers_serve_no_client_without_the_run_s_keys(tmp_path):
    environment = dict(os.environ)
    with open_cluster(1, None, print) as cluster:
        cluster.execute("touch", [partial(os.mkdir, tmp_path / "made")], priority=0, on_progress=print)
        address = cluster._local.scheduler_address
        assert address.startswith("tls://127.0.0.1:") and (tmp_path / "made").exists()
        with pytest.raises(OSError):
            Client(address.replace("tls", "tcp"), timeout=2, set_as_default=False)
    assert dict(os.environ) == environment
