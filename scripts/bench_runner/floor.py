"""The floor: a bare, typed `AsyncOpenAI` loop over the requests in a JSONL file."""

import asyncio
import json
import sys
from pathlib import Path

from openai import AsyncOpenAI


async def main(url: str, requests: str, concurrency: str) -> None:
    async with AsyncOpenAI(base_url=url, api_key="unused") as client:
        with Path(requests).open() as lines:

            async def worker() -> None:
                for line in lines:
                    await client.chat.completions.create(**json.loads(line))

            await asyncio.gather(*(worker() for _ in range(int(concurrency))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
