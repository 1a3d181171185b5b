import pytest

from rewardlab.parsers import extract_answer, verify

COMMITS = [
    # Boxes
    (r"\boxed{\frac{1}{\sqrt{2}}}", r"\frac{\sqrt2}{2}"),
    (r"\boxed{\boxed{5}}", "5"),
    (r"$\boxed 5$", "5"),
    (r"\boxed {5}", "5"),
    (r"Put it in \boxed{}. So \boxed{5}, in a \boxed{} as asked.", "5"),
    (r"$\boxed{5}$. Check: 5 + 2 = 7, so the answer is correct.", "5"),
    (r"$\boxed{5}$. Wait, let me verify: 5 + 2 = 7. Yes.", "5"),
    (r"$\boxed{5}$. If zero counted, the answer is 6.", "5"),
    (r"So \boxed{5}, and again \boxed{5}", "5"),
    (r"We get $a=\boxed{3}$, so the area is $\boxed{9}$.", "9"),
    (r"It is \boxed{5}, not \boxed{6}.", "5"),
    (r"$\boxed{\frac12}$ or $\boxed{0.5}$", "0.5"),
    (r"$\boxed{\frac13}$ or about 0.33", "1/3"),
    (r"$\boxed{2}$ hours, or 120 minutes", "2"),
    (r"$x = \boxed{2}$ or $x = \boxed{3}$", "3, 2"),
    (r"The roots are \boxed{1}, \boxed{2}, and \boxed{3}.", "1,2,3"),
    ("\\[\n\\boxed{3}\n\\]\nand\n\\[\n\\boxed{8}\n\\]", "8, 3"),
    (r"So $y = \boxed{8}$ and $x = \boxed{3}$.", "(3, 8)"),
    (r"He needs at least $\boxed{5}$ buses.", "5"),
    (r"\boxed{24}. So the answer is (C).", "24"),
    (r"\boxed{24}. So the answer is (C).", "C"),
    # Tags
    ("<answer> 27 </answer>", "27"),
    ("<ANSWER>\n$\\frac12$\n</ANSWER>", "0.5"),
    (r"<answer>The area is \boxed{5} here.</answer>", "5"),
    ("<answer>She has 18 apples.</answer>", "18"),
    ("<answer>New York</answer>", "new york"),
    ("<answer>3</answer> No, I slipped. <answer>4</answer>", "4"),
    ("I will use <answer> tags. <answer>4</answer>", "4"),
    (r"\boxed{5} <answer>6</answer>", "6"),
    # Prose markers
    ("#### 1,000", "1000"),
    ("#### 1. Add\nWe add 3 and 4 to get 7.", "7"),
    ("#### Final Answer\n42", "42"),
    ("3+4=7\nA: 7 apples", "7"),
    ("A: She sold 48/2 = 24 clips in May. So she sold 72 clips.", "72"),
    ("Answer: First we add 3 and 4. That makes 7.", "7"),
    ("**Answer:** 42", "42"),
    ("**Final Answer**\n\n42\n\nThat took 3 steps.", "42"),
    ("**Answer: 42**", "42"),
    ("ANSWER: 42", "42"),
    ("The answer is *42*.", "42"),
    ("The answer is `42`.", "42"),
    ("The answer is:\n```python\n42\n```", "42"),
    ("The answer is:\n$$\n\\frac{1}{2}\n$$", "0.5"),
    ("The answer is 3.5. It took 2 steps.", "3.5"),
    ("The answer is $18.", "18"),
    ("The answer is $1,250.50 in total.", "1250.5"),
    ("The answer is -5 degrees.", "-5"),
    ("The answer is 42!", "42"),
    ("The answer is 5 because 2 + 3 = 5 and 7 is too big.", "5"),
    ("The answer is 5 (from step 2).", "5"),
    ("The answer is 5, not 6.", "5"),
    ("The answer is not 6, but 5.", "5"),
    ("The answer is approximately 3.14159.", r"\pi"),
    ("The answer is x^2 + 2x + 1.", "(x+1)^2"),
    ("The answer is 2*x**2 + 1.", "2x^2+1"),
    ("The answer is y = 2x + 3, a line.", "2x-y+3=0"),
    ("The answer is x = 2 or x = 3.", "2,3"),
    ("The answer is (1, 2).", "(1,2)"),
    ("The answer is [0, 1) here.", "0 \\le x < 1"),
    ("The answer is 3 1/2 cups of flour.", "3.5"),
    ("The answer is 2.5 million people.", "2500000"),
    ("The answer is twenty-one apples.", "21"),
    ("The answer is one hundred and five.", "105"),
    ("The answer is negative three.", "-3"),
    ("The answer is 4:30 p.m. on that day.", "16:30"),
    ("The answer is 40 percent of them.", "0.4"),
    ("The answer is that she has 18 apples.", "18"),
    ("The answer to the question is 7. There were 2 steps.", "7"),
    ("The answers are 3 and 8.", "8,3"),
    ("Final Answer: The final answer is $\\frac{1}{2}$. I hope it is correct.", "0.5"),
    ("The answer is Tuesday because of the leap year.", "Tuesday"),
    ("The answer is no.", "No"),
    ("The answer is no solution.", r"\emptyset"),
    ("Answer: Yes, it is divisible by 3.", "yes"),
    ("The answer is 5</s>", "5"),
    # JSON
    ('{"reasoning": "the answer is 3 at first", "answer": 42}', "42"),
    ('```json\n{"final_answer": "\\\\frac{1}{2}", "confidence": 0.9}\n```', "0.5"),
    ('{"answer": "\\frac{1}{2}"}', "0.5"),
    ("{'answer': 'x + 1'}", "1+x"),
    ('{"answer": [3, 8]}', "8, 3"),
    # Choices
    ("The answer is (B) 24.", "B"),
    ("The answer is B. The others are too small.", "B"),
    ("The answer is A because B is too small.", "A"),
    ("The correct option is **C**.", "C"),
    ("Answer: D) Paris", "D"),
    ("The answer is option C.", "C"),
    ("So option B is correct.", "B"),
    ("B", "B"),
    ("I choose C.", "C"),
    (r"\boxed{\text{The answer is 5}}", "5"),
    ("A", "A"),
    ("(B)", "B"),
    ("B) 24", "B"),
    # Corrections
    ("The answer is 5. Wait, I slipped. The answer is 6.", "6"),
    (r"\boxed{5}. Hmm, the final answer is 6.", "6"),
    (r"\boxed{5}. Actually, it's 6.", "6"),
    (r"\boxed{5}. Wait, that's wrong. There are 6 of them.", "6"),
    (r"I get \boxed{5}, but wait, it is \boxed{6}.", "6"),
    ("The answer is 5. Oops, I mean 6.", "6"),
    # No marker
    ("42", "42"),
    ("-3/4", "-0.75"),
    ("x^2 + 1", "1+x^2"),
    ("Tuesday", "Tuesday"),
    ("So the day is Tuesday.", "Tuesday"),
    ("Yes, 91 is divisible by 7.", "Yes"),
    ("The result is 12. Adding 3 gives 15.", "15"),
    ("So she makes 9 * 2 = $18 every day.", "18"),
    ("So she makes 9 eggs * $2 = $<<9*2=18>>18 a day", "18"),
    ("After 3 days, he has 12 apples.", "12"),
    ("He earns $18 in 2 days.", "18"),
    ("The sum of 3 and 4 is 7.", "7"),
    ("There are 12 ways to seat 4 people.", "12"),
    ("She has **18** apples for her 2 sons.", "18"),
    ("So each one has 5.", "5"),
    ("She has four.", "4"),
    ("Therefore $x = \\frac{3}{4}$.", "0.75"),
    ("So the roots are 3 and 8.", "3,8"),
    ("She has 18. Hope this helps!", "18"),
    ("We get\n\\[\nx = 5\n\\]", "5"),
    ("It is 5 since 2 and 3 are prime.", "5"),
    # Reasoning
    (r"It may be \boxed{9}.</think>It is 27.", "27"),
    ("<think>The answer is 9</think>27", "27"),
]

REFUSED = [
    (r"\boxed{5} or \boxed{6}", "6"),
    (r"\boxed{5} or 6", "5"),
    (r"The answer is either 4 or \boxed{5}.", "5"),
    (r"\boxed{5}. Or maybe \boxed{6}.", "6"),
    (r"\boxed{5}. Alternatively, \boxed{6}.", "6"),
    (r"\boxed{5}. But it could also be 6.", "5"),
    (r"\boxed{4}, \boxed{5}", "5"),
    ("\\boxed{4}\n\\boxed{5}", "5"),
    ("- $\\boxed{4}$\n- $\\boxed{5}$", "5"),
    (r"Maybe \boxed{5}", "5"),
    (r"Is it \boxed{5}?", "5"),
    (r"The answer is not $\boxed{8}$.", "8"),
    (r"$x \neq \boxed{8}$", "8"),
    (r"\boxed{8} is wrong.", "8"),
    (r"\boxed{8}. No, that's wrong.", "8"),
    (r"\boxed{8}. The answer is not 8.", "8"),
    (r"\boxed{5}. The answer is 7.", "5"),
    (r"\boxed{5}. Actually, it's 6.", "5"),
    (r"\boxed{5}. Redoing it, \boxed{5", "5"),
    (r"\boxed{12", "12"),
    (r"5 \boxed{}", "6"),
    ("<answer>4</answer><answer>5</answer>", "5"),
    ("<answer>4 or 5</answer>", "5"),
    ("<answer>27", "27"),
    ("It is 5. <answer></answer>", "5"),
    ("<answer>It could be 4. It is perhaps 3. We see 5.</answer>", "5"),
    ("The answer is either 6 or 7.", "6"),
    ("The answer is 6, or maybe 7.", "6"),
    ("The answer is 6 (or 7).", "6"),
    ("The answer is 6 apples or 7 apples.", "6"),
    ("The answer is 6. Or 7.", "6"),
    ("The answer is 6, 7, 8.", "6"),
    ("The answer is 6 or the answer is 7.", "7"),
    ("The answer is between 6 and 7.", "7"),
    ("The answer is at least 6.", "6"),
    ("The answer is greater than 6.", "6"),
    ("The answer is 6 or more.", "6"),
    ("The answer is 6 to 8.", "6"),
    ("The answer is 6 plus 1.", "6"),
    ("The answer is 6 and a half.", "6"),
    ("The answer is 6 thousand.", "6"),
    ("The answer is 6x.", "6"),
    ("The answer is 6/7.", "6"),
    ("The answer might be 6.", "6"),
    ("The answer is maybe 6.", "6"),
    ("I don't think the answer is 6.", "6"),
    ("I am not sure whether the answer is 6.", "6"),
    ("The answer isn't 8.", "8"),
    ("The answer cannot be 8.", "8"),
    ("The wrong answer is 8.", "8"),
    ("8 is not the answer.", "8"),
    ("The answer is 5 km.", "5 cm"),
    ("The answer is A, B, C or D.", "A"),
    ("The answer is (A) or (B).", "A"),
    ("The answer is A/B.", "A"),
    ("The answer is a number.", "A"),
    ("A careful look is needed.", "A"),
    ("Option B is wrong.", "B"),
    ("The answer is yes or no.", "yes"),
    ("It is not Tuesday.", "Tuesday"),
    ("It could be 4 or 5.", "5"),
    ("He has 4 apples or 5 apples.", "5"),
    ("1 2 3 4 5", "5"),
    ("1, 2, 3, 4, 5", "5"),
    ("1\n2\n3\n4\n5", "5"),
    ("Is it 5?", "5"),
    ("We have 5. So the answer is", "5"),
    ("We have 3 + 4 = 7 and then we", "7"),
    ("We have 3 + 4 = 7. Next we double it.", "7"),
    ("So 3 + 7 +", "7"),
    ("Step 5:", "5"),
    (":", "5"),
    ("Let's solve this problem step by step.", "5"),
    ("<think>The answer is 5.</think>", "5"),
    ("<think>The answer is 5.</think>I don't know.", "5"),
    ('{"answer": null, "steps": 5}', "5"),
    ('{"answer": "5', "5"),
]


@pytest.mark.parametrize(("reply", "reference"), COMMITS)
def test_the_answer_that_a_reply_commits_to(reply, reference):
    comparison = verify(reference, reply)
    assert comparison.verdict == "equal", comparison


@pytest.mark.parametrize(("reply", "reference"), REFUSED)
def test_hedges_denials_and_broken_off_replies_are_wrong(reply, reference):
    comparison = verify(reference, reply)
    assert comparison.verdict == "different", comparison


def test_the_answer_is_returned_as_written():
    assert extract_answer(r"So $\boxed{ \frac{1}{2} }$.") == r"\frac{1}{2}"
    assert extract_answer("The answer is **58**.") == "58"
    assert extract_answer(r"The roots are \boxed{3} and \boxed{8}.") == "3, 8"
    assert extract_answer("The answer is not 8.") is None
    assert extract_answer("") is None


def test_reasoning_that_the_prompt_opened_does_not_count():
    assert extract_answer(r"It is \boxed{9}", reasoning_open=True) is None
    assert extract_answer(r"It is \boxed{9}</think>\boxed{4}", reasoning_open=True) == "4"
    assert not verify("9", r"It is \boxed{9}", reasoning_open=True)


@pytest.mark.parametrize(
    ("reply", "boxed", "tag"),
    [
        (r"\boxed{1} and then <answer>2</answer>", "1", "2"),
        ("The answer is 3.", None, None),
        (r"<answer>\boxed{4}</answer>", "4", "4"),
        (r"\boxed{5}. Actually, it's 6.", None, None),
    ],
)
def test_strict_modes_accept_one_marker(reply, boxed, tag):
    assert (extract_answer(reply, mode="boxed"), extract_answer(reply, mode="tag")) == (boxed, tag)


def test_an_unknown_mode_lists_the_known_ones():
    with pytest.raises(ValueError, match="'any', 'boxed', 'tag'"):
        extract_answer("5", mode="strict")


@pytest.mark.parametrize(
    ("reply", "paid"),
    [("The answer is 1", False), ("She has 1", False), (r"\boxed{1} and so", True), ("The answer is 1. To ch", True)],
)
def test_a_truncated_reply_is_paid_only_for_an_answer_that_it_finished(reply, paid):
    assert bool(verify("1", reply, truncated=True)) == paid
