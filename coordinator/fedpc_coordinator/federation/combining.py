"""From --test, --combine and --min-effect to the question that gives a search its p-values."""

from typing import Any

import msgspec
import numpy as np

from fedpc.base.choices import COMBINERS, COMBINING_QUESTIONS, require_choice
from fedpc.base.errors import InputError
from fedpc.questions import Question, question_type
from fedpc.questions.test import Independence


def combining_question(test: str, combine: str, min_effect: float | None = None) -> Question:
    """Return the question that gives p-values for these options, or raise an `InputError`."""
    require_choice("combine", combine, (*COMBINERS, *COMBINING_QUESTIONS))
    kind = Independence if combine in COMBINERS else question_type(combine)
    options: dict[str, Any] = {"combine": combine} if kind is Independence else {}
    if min_effect is not None:
        if "min_effect" not in kind.__struct_fields__:
            raise InputError("--min-effect is for --combine subjects. Add that, or drop it.")
        options["min_effect"] = float(min_effect)
    try:
        return msgspec.convert({"test": test, **options}, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad option: {error}.") from None


def require_sums(question: Question) -> None:
    if any(field.reduction is not np.add for field in question.fields.values()):
        raise InputError(
            "A masked study can only add the sites' answers, and this way of combining is no sum. "
            "Use --combine fisher, stouffer, mudholkar-george, signed or subjects."
        )
