"""`callproof run`: its flags, and its three modes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from callproof import errors
from callproof._cli import output
from callproof._text import count, write_text

if TYPE_CHECKING:
    from callproof._run.options import Options


def _value(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def _switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


Text = str | None
Texts = list[str] | None
Whole = int | None
Wholes = list[int] | None
Real = float | None
BaseUrl = Annotated[Texts, _value("URL", "The endpoint, with or without /v1. Repeat for replicas.")]
Model = Annotated[Text, _value("NAME", "The model to ask for. Default: the one served.")]
ApiKey = Annotated[Text, _value("KEY", "Or set TOOL_EVAL_API_KEY. Never stored or printed.")]
Header = Annotated[Texts, _value("K:V", "An HTTP header. Repeatable. Never stored or printed.")]
Weights = Annotated[Text, _value("PATH", "The model file being served, to record its SHA-256.")]
Timeout = Annotated[Real, _value("F", "Seconds for one request, retries included. Default: 60.")]
Concurrency = Annotated[Whole, _value("N", "Requests at once, for each endpoint. Default: 1.")]
JudgeModel = Annotated[Text, _value("NAME", "The model that judges tasks.")]
JudgeBaseUrl = Annotated[Text, _value("URL", "The judge's endpoint.")]
JudgeApiKey = Annotated[Text, _value("KEY", "Or set CALLPROOF_JUDGE_API_KEY. Never stored.")]
JudgeMaxTokens = Annotated[Whole, _value("N", "As --max-tokens, for the judge.")]


def run(
    suite: Annotated[
        Text, _value("S", "scenarios (default), gate, a file, a folder or owner/repo[@revision].")
    ] = None,
    config: Annotated[Text, _value("NAME", "The dataset's config.")] = None,
    split: Annotated[Text, _value("NAME", "The dataset's split.")] = None,
    limit: Annotated[Whole, _value("N", "Run only the first N cases.")] = None,
    short: Annotated[bool, _switch("--short", "Only the core 15, TC-01 to TC-15.")] = False,
    hardmode: Annotated[bool, _switch("--hardmode", "Add category P.")] = False,
    categories: Annotated[Texts, _value("A B ...", "Only these categories.")] = None,
    scenarios: Annotated[Texts, _value("ID ...", "Only these scenarios.")] = None,
    variants: Annotated[Text, _value("N|all", "Rows for each family. Default: 1.")] = None,
    variant_seed: Annotated[Whole, _value("N", "Draw the variants at random.")] = None,
    gsm8k_only: Annotated[bool, _switch("--gsm8k-only", "GSM8K, not the scenarios.")] = False,
    mmlu_only: Annotated[bool, _switch("--mmlu-only", "MMLU, not the scenarios.")] = False,
    ifeval_only: Annotated[bool, _switch("--ifeval-only", "IFEval. The three combine.")] = False,
    gsm8k_limit: Annotated[Whole, _value("N", "A fixed sample; 0 is all. Default: 200.")] = None,
    mmlu_limit: Annotated[Whole, _value("N", "Likewise. Default: 500.")] = None,
    ifeval_limit: Annotated[Whole, _value("N", "Likewise. Default: all.")] = None,
    base_url: BaseUrl = None,
    model: Annotated[Texts, _value("NAME", "Default: the one served. Repeat to compare.")] = None,
    api_key: ApiKey = None,
    header: Header = None,
    backend: Annotated[Text, _value("NAME", "A label for reports. Default: detected.")] = None,
    weights: Weights = None,
    trials: Annotated[Whole, _value("N", "Run each case N times.")] = None,
    seed: Annotated[Whole, _value("N", "The sampling seed. Trial t uses N + t.")] = None,
    temperature: Annotated[Real, _value("F", "Default: 0.")] = None,
    max_tokens: Annotated[Whole, _value("N", "Default: 4096, or half a small context.")] = None,
    no_think: Annotated[bool, _switch("--no-think", "Ask the server to skip reasoning.")] = False,
    stream: Annotated[bool, _switch("--stream", "Stream, and time the first token.")] = False,
    fast: Annotated[
        bool, _switch("--fast", "Use the prompt cache and all slots. Replies may then vary.")
    ] = False,
    extra_body: Annotated[Text, _value("JSON", "More request fields; null removes one.")] = None,
    system_prompt: Annotated[Text, _value("TEXT", "Goes before each case's own.")] = None,
    context_pressure: Annotated[
        Real, _value("F", "Fill this share of the context before each case.")
    ] = None,
    context_size: Annotated[Whole, _value("N", "For that, if the server won't tell.")] = None,
    perf: Annotated[bool, _switch("--perf", "Also measure throughput.")] = False,
    perf_prompts: Annotated[Wholes, _value("N ...", "Prompt tokens. Default: 256 1024.")] = None,
    perf_concurrency: Annotated[Wholes, _value("N ...", "Default: 1 4.")] = None,
    perf_tokens: Annotated[Whole, _value("N", "Tokens to generate. Default: 64.")] = None,
    perf_rounds: Annotated[Whole, _value("N", "Repeats of each point. Default: 3.")] = None,
    timeout: Timeout = None,
    retries: Annotated[Whole, _value("N", "Further tries after a fault. Default: 3.")] = None,
    concurrency: Concurrency = None,
    ray: Annotated[Text, _value("ADDRESS", "Spread the run over this Ray cluster.")] = None,
    no_warmup: Annotated[bool, _switch("--no-warmup", "Skip the first, untimed request.")] = False,
    resume: Annotated[Text, _value("RUN_ID", "Keep every graded case and run the rest.")] = None,
    retry_failed: Annotated[
        bool, _switch("--retry-failed", "On resume, rerun failures too. Not publishable.")
    ] = False,
    weight_by_difficulty: Annotated[
        bool, _switch("--weight-by-difficulty", "Also give a score where hard cases count more.")
    ] = False,
    min_score: Annotated[Real, _value("N", "Exit 1 if the score is lower.")] = None,
    fail_on_safety: Annotated[
        bool, _switch("--fail-on-safety", "Exit 1 on any safety warning.")
    ] = False,
    mcp: Annotated[Text, _value("FILE", "Run tasks on these MCP servers.")] = None,
    yes: Annotated[bool, _switch("--yes", "Agree to the use of their tools.")] = False,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
    judge_api_key: JudgeApiKey = None,
    judge_max_tokens: JudgeMaxTokens = None,
    probe: Annotated[bool, _switch("--probe", "Only check that the server is ready.")] = False,
    dry_run: Annotated[bool, _switch("--dry-run", "Only list what would run.")] = False,
    as_json: Annotated[bool, _switch("--json", "Envelope on stdout, events on stderr.")] = False,
    json_file: Annotated[Path | None, _value("PATH", "As --json, but into this file.")] = None,
) -> None:
    """Run a suite against an endpoint. This is the default command."""
    flags = dict(locals())
    from callproof._run.options import parse_options

    models = list(dict.fromkeys(model or ()))
    flags["model"] = models[0] if models else None
    modes = ("probe", "dry_run", "as_json", "json_file")
    options = parse_options({k: v for k, v in flags.items() if k not in modes and v is not False})
    if json_file:
        _check_writable(json_file)
    if dry_run:
        _dry_run(options, json_file)
    elif probe:
        _probe(options, json_file)
    elif len(models) > 1:
        from callproof._cli.several import run_several

        run_several(options, models, json_file)
    else:
        _run(options, json_file)


def _check_writable(path: Path) -> None:
    """Find out now, not after the run."""
    nearest = next(place for place in (path.resolve(), *path.resolve().parents) if place.exists())
    if nearest.is_dir() == (nearest == path.resolve()) or not os.access(nearest, os.W_OK):
        raise errors.InvalidInputError(f"--json-file {path} cannot be written.")


def _report(value: object, json_file: Path | None) -> None:
    import json

    if json_file:
        write_text(json_file, json.dumps(value, indent=2) + "\n")
    else:
        output.print_json(value)


def _dry_run(options: "Options", json_file: Path | None) -> None:
    from callproof._run.suites import listed_cases

    listed = [
        {
            "id": case.name,
            "category": case.category,
            "family": case.family,
            "difficulty": case.difficulty,
            "about": case.about,
        }
        for case in listed_cases(options)
    ]
    if output.json_mode:
        _report({"total_scenarios": len(listed), "scenarios": listed}, json_file)
        return
    width = min(40, max(len(str(case["id"])) for case in listed))
    for case in listed:
        parts = (f"{case['id']:{width}}", case["category"], case["about"])
        output.say("  ".join(str(part).replace("\n", " ") for part in parts if part).rstrip())
    output.say(f"{count(len(listed), 'case')} would run.")


def _probe(options: "Options", json_file: Path | None) -> None:
    import asyncio

    from callproof._cli.running import Reporter
    from callproof._connect.server import model_label
    from callproof._run.warmup import probe

    try:
        target = asyncio.run(probe(options, Reporter()))
    except errors.EndpointError as error:
        if output.json_mode:
            _report({"ready": False, "error": error.code, "message": str(error)}, json_file)
        error.exit_code = 1
        raise
    url, model = target.addresses[0].shown, model_label(target.model)
    if output.json_mode:
        _report({"ready": True, "base_url": url, "model": model} | vars(target.server), json_file)
    else:
        output.say(f"Ready: {model} at {url} ({target.server.backend}).")


def _run(options: "Options", json_file: Path | None) -> None:
    from callproof._cli.running import raise_if_incomplete, run_with_progress, show_result

    finished = run_with_progress(options)
    show_result(finished, json_file)
    raise_if_incomplete(finished, options)
    if missed := finished.head.get("missed_gates"):
        raise errors.CallproofError(" ".join(missed), code=errors.GATE_MISSED)
