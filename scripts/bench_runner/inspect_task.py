"""The same cases as an inspect-ai task. This runs in inspect-ai's own environment."""

import json
import sys
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.tool import ToolDef, ToolParams


async def not_found(**kwargs: Any) -> str:
    return "not_found"


def described(schema: dict[str, Any]) -> dict[str, Any]:
    """inspect-ai insists on a description for each parameter."""
    properties = {k: {"description": k} | v for k, v in schema.get("properties", {}).items()}
    return schema | {"properties": properties}


def main(url: str, cases: str, concurrency: str) -> None:
    rows = [json.loads(line) for line in Path(cases).read_text().splitlines()]

    def offer_tools() -> Any:
        async def solve(state: Any, generate: Any) -> Any:
            functions = [tool["function"] for tool in rows[state.sample_id - 1].get("tools", ())]
            state.tools = [
                ToolDef(
                    not_found, f["name"], f["description"], ToolParams(**described(f["parameters"]))
                ).as_tool()
                for f in functions
            ]
            return await generate(state)

        return solve

    samples = [
        Sample(input=row.get("user") or row["messages"][0]["content"], target="done")
        for row in rows
    ]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(samples, solver=solver(offer_tools)(), scorer=includes()),
        model="openai-api/bench/fake",
        model_base_url=url,
        model_args={"api_key": "unused"},
        max_connections=int(concurrency),
        display="none",
    )
    sys.exit(None if log.status == "success" else str(log.error))


if __name__ == "__main__":
    main(*sys.argv[1:])
