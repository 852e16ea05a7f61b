"""Devices and clients come and go, and so does their tracker."""

import concurrent.futures
import os
import signal
import socket

import kiln
import pytest

from tests.rpc.farm import eventually
from tests.rpc.protocol import greet


@pytest.fixture
def tracker(farm):
    return farm.start_tracker()


def register(farm, tracker, *options, key="pi"):
    device = farm.start("serve", "--tracker", tracker.address, "--key", key, *options)
    eventually(lambda: f"registered as {key}" in device.log.read_text())
    return device


def states(farm, tracker):
    return sorted(f"{state} {queued}" for _, _, state, queued in farm.status(tracker))


def test_clients_queue_for_the_devices_of_their_key(farm, tracker):
    for key in ["pi", "pi", "jetson"]:
        register(farm, tracker, key=key)
    first, second = (kiln.rpc.lease(tracker.address, "pi") for _ in range(2))
    with pytest.raises(ConnectionError, match="longer than the wait allows"):
        kiln.rpc.lease(tracker.address, "pi", wait=0)
    with concurrent.futures.ThreadPoolExecutor() as pool, first, second:
        eventually(lambda: states(farm, tracker) == ["busy 0", "busy 0", "free 0"])
        third = pool.submit(kiln.rpc.lease, tracker.address, "pi", wait=60)
        eventually(lambda: states(farm, tracker) == ["busy 1", "busy 1", "free 0"])
        second.close()
        third.result().close()
    eventually(lambda: states(farm, tracker) == ["free 0"] * 3)


def test_an_unknown_key_is_told_the_known_ones(farm, tracker):
    register(farm, tracker)
    with pytest.raises(ConnectionError, match="no device has the key `pie`; the keys are pi"):
        kiln.rpc.lease(tracker.address, "pie")


def test_a_dead_client_frees_its_lease_and_its_place(farm, tracker):
    device = register(farm, tracker)
    holder, waiter = greet(tracker.address, "tracker"), greet(tracker.address, "tracker")
    assert device.address.endswith(f":{holder.ask(lease={'key': 'pi'}).grant.port}")
    waiter.send(lease={"key": "pi"})
    eventually(lambda: states(farm, tracker) == ["busy 1"])
    waiter.connection.close()
    holder.connection.close()
    eventually(lambda: states(farm, tracker) == ["free 0"])


def test_a_dead_or_silent_device_is_dropped(farm, tracker):
    register(farm, tracker).kill()
    eventually(lambda: states(farm, tracker) == [])
    device = register(farm, tracker)
    (registrar,) = set(farm.processes()) - {device.process.pid, tracker.process.pid}
    os.kill(registrar, signal.SIGSTOP)
    eventually(lambda: states(farm, tracker) == [])
    os.kill(registrar, signal.SIGKILL)
    eventually(lambda: states(farm, tracker) == ["free 0"])


def test_sessions_and_queues_outlast_a_restart(farm, tracker):
    register(farm, tracker)
    with concurrent.futures.ThreadPoolExecutor() as pool, kiln.rpc.lease(tracker.address, "pi") as first:
        second = pool.submit(kiln.rpc.lease, tracker.address, "pi", wait=60)
        eventually(lambda: states(farm, tracker) == ["busy 1"])
        tracker.kill()
        farm.start("tracker", listen=tracker.address)
        eventually(lambda: states(farm, tracker) == ["busy 1"])
        first.close()
        second.result().close()


def test_a_client_moves_on_from_a_device_that_it_cannot_reach(farm, tracker):
    # The first listens only on 127.0.0.1.
    port = register(farm, tracker, "--advertise", "127.0.0.2").address.split(":")[1]
    assert farm.status(tracker) == [["pi", f"127.0.0.2:{port}", "free", "0"]]
    working = register(farm, tracker)
    kiln.rpc.lease(tracker.address, "pi").close()
    eventually(lambda: "has the device" in working.log.read_text())


def test_a_lease_never_leads_to_another_device(farm, tracker):
    other = register(farm, tracker, key="jetson")
    register(farm, tracker, "--advertise", other.address)
    assert states(farm, tracker) == ["free 0"] * 2
    with pytest.raises(ConnectionError, match="not the device that the tracker has lent"):
        kiln.rpc.lease(tracker.address, "pi")


def test_clients_give_up_on_a_silent_device_even_as_they_queue_behind_each_other(farm, tracker):
    with socket.create_server(("127.0.0.1", 0)) as silent, concurrent.futures.ThreadPoolExecutor() as pool:
        register(farm, tracker, "--advertise", f":{silent.getsockname()[1]}")
        for client in [pool.submit(kiln.rpc.lease, tracker.address, "pi", wait=100) for _ in range(2)]:
            assert "no answer for 10 s" in str(client.exception(60))
