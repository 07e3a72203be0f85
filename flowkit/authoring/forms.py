"""Validates a pydantic model while its fields are being collected one at a time."""

import dis
import re
import traceback
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, get_args

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import ErrorDetails, from_json, to_json

from flowkit.authoring.fields import slot_for
from flowkit.authoring.locales import Todays
from flowkit.authoring.shapes import Shape, unsealed_json
from flowkit.state.errors import FlowError


@dataclass(frozen=True, slots=True)
class Problem:
    field: str
    kind: str
    """Pydantic's error type, such as "less_than_equal"."""
    context: Mapping[str, Any]
    message: str


@dataclass(frozen=True, slots=True)
class Review:
    problems: list[Problem] = field(default_factory=list)
    values: dict[str, Any] | None = None
    """The validated fields as JSON. It is None while any field is missing or invalid."""


class ModelFields:
    """Wraps a pydantic model whose fields a flow stores as separate values, each under the field's name."""

    def __init__(self, model: type[BaseModel]) -> None:
        if not (isinstance(model, type) and issubclass(model, BaseModel) and model is not BaseModel):
            raise FlowError(f"{model!r:.60} is not a pydantic model. Pass a class that derives from BaseModel.")
        if not model.model_fields:
            raise FlowError(f"the model {model.__name__} has no fields. Give it at least one.")
        self.model = model
        self.fields = model.model_fields
        self.required = [name for name, info in self.fields.items() if info.is_required()]
        # These shapes omit the fields' validators, which must not run a second time on their own output.
        self.shapes = {name: Shape(info.annotation) for name, info in self.fields.items()}
        decorators = model.__pydantic_decorators__
        self.validators: list[Any] = [*decorators.field_validators.values(), *decorators.model_validators.values()]

    @cached_property
    def schema(self) -> dict[str, Any]:
        return {**Shape(self.model).schema, "additionalProperties": False}

    @cached_property
    def secrets(self) -> list[str]:
        return [
            name for name, info in self.fields.items() if SecretStr in (info.annotation, *get_args(info.annotation))
        ]

    def validate(self, given: Mapping[str, Any], today: date | Todays | None = None) -> dict[str, Any]:
        data = unsealed_json(to_json({name: given[name] for name in self.fields if name in given}))
        todays = (today,) if isinstance(today, date) else today
        context = {"today": todays[0] if todays else None, "todays": todays}
        valid = self.model.model_validate_json(data, by_alias=False, by_name=True, context=context)
        return {name: from_json(shape.dump_valid(getattr(valid, name))) for name, shape in self.shapes.items()}


class Form(ModelFields):
    """The model that a collect node fills from the customer's answers, with a slot for each field."""

    def __init__(self, model: type[BaseModel], offered: Collection[str]) -> None:
        super().__init__(model)
        self.slots = {name: slot_for(name, info, offered=name in offered) for name, info in self.fields.items()}

    def review(self, given: Mapping[str, Any], today: date | Todays | None) -> Review:
        """Validate the answers given so far. An answer of None means "skip", and leaves the field at its default."""
        answers = {
            name: given.get(name)
            for name, info in self.fields.items()
            if given.get(name) is not None or (info.is_required() and not self.slots[name].required)
        }
        try:
            return Review(values=self.validate(answers, today))
        except ValidationError as error:
            wrong = [e for e in error.errors(include_url=False) if e["type"] != "missing" or len(e["loc"]) > 1]
            problems = [problem for details in wrong if (problem := self._problem_for(details, given))]
            if problems or self._is_incomplete(answers):
                return Review(problems)
            raise
        except (KeyError, AttributeError, TypeError):
            if self._is_incomplete(answers):
                return Review()  # A validator looked at a field that is still to come.
            raise

    def require_valid(self, given: Mapping[str, Any], today: date | Todays | None) -> dict[str, Any] | None:
        """Validate values that the customer cannot be asked to correct. Raise ValueError if any is invalid."""
        review = self.review(given, today)
        if review.problems:
            raise ValueError("; ".join(f"{problem.field}: {problem.message}" for problem in review.problems))
        return review.values

    def _is_incomplete(self, answers: Mapping[str, Any]) -> bool:
        return any(slot.required and name not in answers for name, slot in self.slots.items())

    def _problem_for(self, details: ErrorDetails, given: Mapping[str, Any]) -> Problem | None:
        context = details.get("ctx", {})
        if details["loc"] and details["loc"][0] in self.fields:
            name = str(details["loc"][0])
        else:
            # When a rule across several fields fails, the last of them is asked again: check-out, not check-in.
            answered = [name for name in self.fields if given.get(name) is not None]
            if self._is_incomplete(given) or not answered:
                return None
            name = (self._involved(context.get("error"), answered) or answered)[-1]
        return Problem(name, details["type"], context, details["msg"])

    @staticmethod
    def _involved(error: object, names: list[str]) -> list[str]:
        """Guess which fields a model validator rejected, from its message or else its code. Pydantic does not say."""
        if not isinstance(error, BaseException):
            return []
        if named := [name for name in names if re.search(rf"(?i)\b{name.replace('_', '[-_ ]?')}\b", str(error))]:
            return named
        # One validator may hold several rules, so the fields used last before the line that raised are blamed.
        used: dict[str, int] = {}
        for frame, line in traceback.walk_tb(error.__traceback__):
            for step in dis.get_instructions(frame.f_code):
                at = step.positions.lineno if step.positions else None
                if isinstance(step.argval, str) and step.argval in names and at and at <= line:
                    used[step.argval] = at
        return [name for name in names if name in used and used[name] == max(used.values())]
