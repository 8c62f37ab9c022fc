import weakref

from support.processes import wait_until
from tales_models._completion import Completion
from tales_models._sender import Sender


class Client:
    keeps_time = False

    def send(self, request):
        return Completion(text=request)


def test_the_senders_thread_does_not_hold_the_client():
    """Or the client would be finalized there, which at exit can stop all other finalizers with an error."""
    sender = Sender(client := Client())
    assert sender.send("look", 60).text == "look"
    gone = weakref.ref(client)
    del client, sender._client
    wait_until(lambda: gone() is None, 10)
    assert sender.ready
