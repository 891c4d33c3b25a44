"""The private Prefect server's process. It prints its port, and stops when its standard input closes.

The operating system closes that input when the parent ends, however it ends, so the server is never left behind.
"""

import gc
import os
import socket
import sys
import threading
import time
from typing import Any

_GRACE_SECONDS = 10


def serve(port: int | None) -> None:
    """Without a `port` it only records runs."""
    # Clients can connect at once, and wait in the queue while Prefect loads.
    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        print(os.strerror(error.errno or 0), flush=True)
        return
    print(listener.getsockname()[1], flush=True)
    running: list[Any] = []

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        for server in running:
            server.should_exit = True
            time.sleep(_GRACE_SECONDS)
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()

    # Loading makes many objects and frees few, so collecting meanwhile only costs time.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    from secondmark.flows.database import prepare_database

    prepare_database()
    app = create_app(ephemeral=port is None)
    gc.freeze()
    gc.enable()
    running.append(uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=1)))
    running[0].run([listener])
    os._exit(0)


if __name__ == "__main__":
    serve(int(sys.argv[1]) if sys.argv[1:] else None)
