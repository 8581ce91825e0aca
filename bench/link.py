"""A relay to a server on this machine."""

import asyncio
import threading
import time
from urllib.parse import urlsplit


class Link:
    """It counts the bytes in each direction, and can slow them."""

    def __init__(self, url: str, bytes_a_second: float | None = None) -> None:
        self.server, self.rate, self.sent, self.received, self.free_at = urlsplit(url), bytes_a_second, 0, 0, 0.0
        loop = asyncio.new_event_loop()
        self.listener = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.url = url.replace(f":{self.server.port}/", f":{self.listener.sockets[0].getsockname()[1]}/")
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection(self.server.hostname, self.server.port)
        await asyncio.gather(
            self.carry(reader, requests, False), self.carry(answers, writer, True), return_exceptions=True
        )

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_answer: bool) -> None:
        while chunk := await reader.read(1 << 16):
            if is_answer:
                self.received += len(chunk)
            else:
                self.sent += len(chunk)
            if self.rate:
                self.free_at = max(self.free_at, time.perf_counter() - 0.002) + len(chunk) / self.rate
                await asyncio.sleep(self.free_at - time.perf_counter())
            writer.write(chunk)
            await writer.drain()
        writer.close()
