"""What counts as a reply's answer, and whether it follows an instruction."""

import pytest

from callproof._cases.answers import choice_in, number_in
from callproof._cases.ifeval import follows, follows_loosely
from callproof._cases.ifeval.prose import capital_words, sentence_count
from support.cli import cli, write_rows

NUMBERS = [
    ("So she pays 3 times.\n#### 18", 18),
    ("#### 18\nThat took 2 steps.", 18),
    ("#### $1,234.00", 1234),
    ("#### 1. Count the eggs\n16 - 7 = 9\n#### 2. Sell them\nShe makes 18 dollars.", 18),
    ("#### Step 1\nThere are 9.\n#### Step 2\nShe makes $18.", 18),
    ("#### Final Answer\n\n18", 18),
    ("The total is 1,234.00.", 1234),
    ("She makes $18.", 18),
    ("She makes **$18** in each of the 7 days.", 18),
    ("**Step 2:** she makes 18", 18),
    ("**Step 2**: she makes 18", 18),
    (r"\boxed{18} is left after 3 days", 18),
    (r"$\boxed{\$1{,}234}$", 1234),
    (r"\boxed{\text{18 dollars}}, for 2 eggs", 18),
    (r"\boxed{\dfrac{36}{2}}", 18),
    (r"\boxed{70\,000}", 70000),
    (r"\boxed{-\frac{1}{2}}", -0.5),
    ("The answer is 18 dollars for 9 eggs.", 18),
    ("The answer is 9 * 2 = 18.", 18),
    ("The answer is 18, since 18 / 2 = 9.", 18),
    ("The answer is 20. No, wait. The answer is 18.", 18),
    ("**Final Answer:**\n\nJanet makes $18 from 9 eggs.", 18),
    ("**Answer:** 18\n\nCheck: 18 / 2 = 9", 18),
    ("Answer: 16 - 3 - 4 = 9 eggs are left.\nShe makes 9 * 2 = 18.", 18),
    ("Answer: 3 eggs go into her breakfast.\nShe makes 18.", 18),
    ("#### 18\n\nQuestion: Tom has 2 cats.\nAnswer: 2\n#### 2", 18),
    ("Question: How much do 9 eggs make?\nAnswer: 9 * 2 = 18\n#### 18", 18),
    ("It falls to -10 degrees.", -10),
    ("The balance is −$5", -5),
    ("The balance is $-5", -5),
    ("It takes 10-12", 12),
    ("Total:\n- 18", 18),
    ("The area is 18 m^2", 18),
    ("It is 18.5", 18.5),
    ("It is .5", 0.5),
    ("It is 1/2", 0.5),
    ("The sizes are 1,2,3", 3),
    ("答案是18。", 18),
    ("I cannot work that out.", None),
    (r"\boxed{}", None),
]
CHOICES = [
    *((text, "B") for text in ("B", " b\n", "B.", "(B)", "B) Paris", "**B. Paris**", "Option B")),
    ("The answer is (B).", "B"),
    ("the answer is b.", "B"),
    ("The correct answer is:\n\n**B. Paris**", "B"),
    ("**Answer:** B", "B"),
    ("Answer: $B$", "B"),
    ('{"answer": "B"}', "B"),
    (r"\boxed{\text{B}}", "B"),
    ("The best option is B, Paris.", "B"),
    ("A is wrong, and option B is correct.", "B"),
    ("The answer is A. No, wait: the answer is B.", "B"),
    ("The answer is B. A common wrong answer is C.", "B"),
    ("A. Rome is in Italy.\nB. Paris is in France.\n\nAnswer: B", "B"),
    ("B. Paris\n\nThe others:\nA. Rome is in Italy.\nC. Bern is Swiss.", "B"),
    ("B\n\nWhich is red?\nA. Sky\nB. Grass\nC. Blood\nD. Snow\nAnswer: C", "B"),
    ("A city on the Seine fits best, so (B).", "B"),
    ("I would choose B.", "B"),
    ("The answer is A because Rome is old.", "A"),
    ("Answer: A\nRome is old.", "A"),
    ("The answer is a city in France.", None),
    ("Answer: A city in France.", None),
    ("A city in France.", None),
    ("Because it is so.", None),
    ("D.C. is a capital.", None),
    ("The answer is not B.", None),
    ("The answer is B or C.", None),
    ("A, B, C, D", None),
    ("(A) or (B)", None),
    ("A. Rome\nB. Paris\nC. Bern\nD. Oslo", None),
    ("A\nB\nC\nD", None),
    ("E", None),
]
LESS, LEAST = "less than", "at least"
# The instruction, its settings, a reply that follows it and one that does not.
INSTRUCTIONS = [
    (
        "change_case:capital_word_frequency",
        {"capital_relation": LEAST, "capital_frequency": 2},
        "GO on, NOW",
        "WELL-KNOWN one",
    ),
    ("change_case:english_capital", {}, "THIS IS THE HOUSE THAT WE WERE LOOKING FOR", "THIS is it"),
    (
        "change_case:english_lowercase",
        {},
        "this is the house that we want",
        "das ist das haus, das wir suchen",
    ),
    ("combination:repeat_prompt", {"prompt_to_repeat": "Say hi."}, " say HI. Hi!", "Hi! Say hi."),
    ("combination:two_responses", {}, "One\n******\nTwo", "One\n******\nOne"),
    ("detectable_content:number_placeholders", {"num_placeholders": 2}, "[a] []", "[a [b] [c\n]"),
    ("detectable_content:postscript", {"postscript_marker": "P.S."}, "Bye\np. s. Hi", "PxSx"),
    ("detectable_format:constrained_response", {}, "Well. My answer is no.", "my answer is no"),
    ("detectable_format:json_format", {}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    (
        "detectable_format:multiple_sections",
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1 Day2",
        "Day 1 day 2",
    ),
    (
        "detectable_format:number_bullet_lists",
        {"num_bullets": 2},
        "**T**\n * a\n- b",
        "* a\n* b\n* c",
    ),
    (
        "detectable_format:number_highlighted_sections",
        {"num_highlights": 2},
        "*a* **b**",
        "**a** * *",
    ),
    ("detectable_format:title", {}, "x <<T>> y", "<< >>"),
    ("keywords:existence", {"keywords": ["cat", "a.c"]}, "Cats A.C", "cat abc"),
    ("keywords:forbidden_words", {"forbidden_words": ["cat", "(a+)+"]}, "cats aaa", "a Cat."),
    (
        "keywords:frequency",
        {"keyword": "war", "relation": LESS, "frequency": 2},
        "War",
        "war, toward",
    ),
    (
        "keywords:letter_frequency",
        {"letter": "#", "let_relation": LEAST, "let_frequency": 2},
        "#a #b",
        "#ab",
    ),
    (
        "language:response_language",
        {"language": "de"},
        "Das ist ein sehr schönes Haus.",
        "This is the house that we want.",
    ),
    (
        "length_constraints:nth_paragraph_first_word",
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "elm"},
        'a\n\n"Elm," b',
        "a\n\nElms",
    ),
    (
        "length_constraints:number_paragraphs",
        {"num_paragraphs": 2},
        "a\n***\nb\n***",
        "a\n***\n***\nb",
    ),
    (
        "length_constraints:number_sentences",
        {"relation": LESS, "num_sentences": 2},
        "Ask Dr. Li.",
        "Go. Now",
    ),
    ("length_constraints:number_words", {"relation": LEAST, "num_words": 3}, "it's so", "it is"),
    ("punctuation:no_comma", {}, "a b", "a, b"),
    ("startend:end_checker", {"end_phrase": "Peace!"}, '"Bye. peace!"', "Peace! Bye."),
    ("startend:quotation", {}, ' "a" ', '"'),
]


@pytest.mark.parametrize(("text", "number"), NUMBERS)
def test_number(text, number):
    assert number_in(text) == number


@pytest.mark.parametrize(("text", "letter"), CHOICES)
def test_choice(text, letter):
    assert choice_in(text) == letter


@pytest.mark.parametrize(("kind", "settings", "right", "wrong"), INSTRUCTIONS)
def test_instruction(kind, settings, right, wrong):
    assert follows(kind, settings, right)
    assert not follows(kind, settings, wrong)
    assert not follows_loosely(kind, settings, " \n ")


def test_the_loose_rule_sets_aside_the_outer_lines_and_asterisks():
    text = 'Sure:\n**"Hello"**\nAnything else?'
    assert not follows("startend:quotation", {}, text)
    assert follows_loosely("startend:quotation", {}, text)
    assert not follows_loosely("startend:quotation", {}, f"Well.\n{text}")


def test_prose_counts():
    assert sentence_count('J. K. Li paid $3.50 in the U.S. today... or so. "Why?!" No idea') == 3
    assert capital_words("I DON'T like NASA's X-RAY, OK") == 6


@pytest.mark.parametrize("text", ["9" * 5000, "1/0", "[" * 5000, "\ud800", "\0", "\\boxed{" * 99])
def test_odd_replies_are_graded_without_an_error(text):
    assert number_in(text) != 18
    assert choice_in(text) is None
    verdicts = {kind: follows_loosely(kind, settings, text) for kind, settings, *_ in INSTRUCTIONS}
    assert len(verdicts) == 25
    assert not verdicts["detectable_format:json_format"] or text.isdigit()


def test_authors_can_use_the_checks_and_prove_them(tmp_path):
    def case(name, check, right, wrong):
        proof = {"pass": [[right]], "fail": [[wrong]]}
        return {"name": name, "user": f"Do the {name} task.", "expect": [check], "proof": proof}

    rows = (
        case("sum", {"number": 42}, "It is 42.", "It is 41."),
        case("quiz", {"choice": "C"}, "C", "B"),
        case("title", {"follows": "detectable_format:title"}, "<<Rain>>", "Rain"),
    )
    result = cli("check", write_rows(tmp_path / "own.jsonl", *rows))
    assert result.code == 0, result.out + result.err


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ({"number": "18"}, 'not of type "number"'),
        ({"choice": "E"}, "expect[0].choice"),
        ({"follows": "punctuation:no_coma"}, 'did you mean "punctuation:no_comma"'),
        ({"follows": "keywords:existence"}, "takes keywords"),
        ({"follows": "keywords:existence", "with": {"keywords": "a"}}, "must be a list"),
        (
            {
                "follows": "length_constraints:number_words",
                "with": {"relation": [], "num_words": 1},
            },
            '"less than" or "at least"',
        ),
        ({"calls": [{"args": {"a": {"$typed": "5"}}}]}, "$typed: takes a number"),
        ({"calls": [{"args": {"a": {"$absent": 1}}}]}, "$absent: takes true or false"),
    ],
)
def test_a_bad_check_is_refused(tmp_path, check, cause):
    row = {"name": "a", "user": "Hi", "expect": [check], "imported": True}
    result = cli("check", write_rows(tmp_path / "bad.jsonl", row))
    assert result.code == 1
    assert "bad.jsonl:1: " in result.out + result.err
    assert cause in result.out + result.err
