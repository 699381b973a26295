"""Does our calibration text make a better quantization for tool calls than generic text?

Quantizes SmolLM2-135M to Q4_0 three ways, and prints each one's mean KL divergence from F16 on
tool calls that no calibration saw: BFCL's live questions with their answers.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from callproof._calib.chat_template import load_template
from callproof._calib.samples import Sample
from callproof._calib.text import in_template, load_samples
from callproof._demo.llama import cached_program
from callproof._demo.model import find_template, smollm2

CATEGORIES = ("live_simple", "live_parallel", "live_parallel_multiple")


def first_accepted(value: Any) -> Any:
    """BFCL lists every accepted value of each argument; "" means that it may be left out."""
    if isinstance(value, dict):
        chosen = {k: v[0] if isinstance(v, list) and v else v for k, v in value.items()}
        return {key: first_accepted(each) for key, each in chosen.items() if each != ""}
    return [first_accepted(each) for each in value] if isinstance(value, list) else value


def unseen_samples(bfcl: Path) -> list[Sample]:
    """One question for each set of tools, since many share one."""
    by_tools: dict[str, Sample] = {}
    for name in (f"BFCL_v4_{category}.json" for category in CATEGORIES):
        questions, answers = (
            map(json.loads, file.read_bytes().splitlines())
            for file in (bfcl / name, bfcl / "possible_answer" / name)
        )
        for question, answer in zip(questions, answers, strict=True):
            calls = [
                {"name": tool, "arguments": first_accepted(arguments)}
                for call in answer["ground_truth"]
                for tool, arguments in call.items()
            ]
            reply = {"role": "assistant", "content": "", "tool_calls": calls}
            tools = [{"type": "function", "function": each} for each in question["function"]]
            sample = Sample(question["id"], tools=tools, messages=[*question["question"][0], reply])
            by_tools.setdefault(" ".join(each["name"] for each in question["function"]), sample)
    return list(by_tools.values())


def python_manual() -> str:
    """Generic English that every Python carries, shuffled as our own text is."""
    paragraphs = sorted({part for page in topics.values() for part in page.split("\n\n")})
    random.Random(0).shuffle(paragraphs)
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def llama(program: str, *arguments: object) -> str:
    command = [str(cached_program(f"llama-{program}")), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"llama-{program} failed:\n{done.stderr[-2000:]}")
    return done.stdout + done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bfcl", type=Path, help="the folder of BFCL_v4_*.json")
    parser.add_argument("--generic", type=Path, help="generic text (default: Python's manual)")
    parser.add_argument("--chunks", type=int, default=32, help="512-token chunks to calibrate on")
    parser.add_argument("--test-chunks", type=int, default=16, help="each needs 25 MB of disk")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    template = load_template(str(find_template("hermes")))
    calibrations = {
        "none": None,
        "generic": options.generic.read_text("utf-8") if options.generic else python_manual(),
        "callproof": in_template(load_samples("calibration"), template).text,
    }
    full = smollm2("135M", "F16").weights
    common = ("-c", 512, "-b", 512, "-t", options.threads)
    with tempfile.TemporaryDirectory() as scratch:
        text, base, matrix, small = (
            Path(scratch, name) for name in ("text.txt", "base.kld", "imatrix.gguf", "q4.gguf")
        )
        text.write_text(in_template(unseen_samples(options.bfcl), template).text, "utf-8")
        against = (*common, "--kl-divergence-base", base)
        llama("perplexity", "-m", full, "-f", text, "--chunks", options.test_chunks, *against)
        print("| Calibration | Mean KL divergence | Same top token |\n|---|---|---|")
        for name, calibration in calibrations.items():
            if calibration:
                text.write_text(calibration, "utf-8")
                reading = ("-f", text, "--chunks", options.chunks, "--no-ppl", "--parse-special")
                llama("imatrix", "-m", full, "-o", matrix, *reading, *common)
            weighting = ("--imatrix", matrix) if calibration else ()
            llama("quantize", *weighting, full, small, "Q4_0", options.threads)
            log = llama("perplexity", "-m", small, "--kl-divergence", *against)
            [(kld, kld_error)] = re.findall(r"Mean +KLD: +(\S+) ± +(\S+)", log)
            [(same, same_error)] = re.findall(r"Same top p: +(\S+) ± +(\S+)", log)
            print(
                f"| {name} | {float(kld):.4f} ± {float(kld_error):.4f} "
                f"| {float(same):.1f}% ± {float(same_error):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
