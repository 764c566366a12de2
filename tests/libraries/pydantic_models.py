"""Models as users write them with pydantic, for TestRealLibraries.

With the argument "schemas", it prints their schemas. Without one, it parses the answers on standard input.
"""

import datetime as dt
import enum
import json
import sys
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

import pydantic as p
from pydantic import BaseModel, ConfigDict, Field


class Person(BaseModel):
    name: str = Field(min_length=1, max_length=20, description="In full")
    age: int = Field(ge=0, le=130)
    email: p.EmailStr | None = None


class Scores(BaseModel):
    chance: float = Field(gt=0, lt=1)
    count: p.PositiveInt
    debt: p.NonPositiveFloat
    minutes: int = Field(multiple_of=15)
    stars: float = Field(ge=0, le=5, multiple_of=0.5)
    cents: float = Field(multiple_of=0.01)


class Event(BaseModel):
    day: dt.date
    start: p.AwareDatetime
    alarm: dt.time
    length: dt.timedelta


class Identifiers(BaseModel):
    id: UUID
    token: p.UUID4
    code: str = Field(pattern=r"^[A-Z]{3}-\d{4}$")


class Links(BaseModel):
    home: p.HttpUrl
    source: p.AnyUrl


class Hosts(BaseModel):
    v4: IPv4Address
    v6: IPv6Address
    either: p.IPvAnyAddress


class Price(BaseModel):
    amount: p.NonNegativeFloat
    currency: Literal["EUR", "USD"]


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(ge=1, le=9)


class Dog(BaseModel):
    kind: Literal["dog", "puppy"]
    barks: bool


class Owner(BaseModel):
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = Field(min_length=1, max_length=3)


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Choices(BaseModel):
    colour: Colour = Field(description="Beside a reference")
    level: Level = Level.LOW
    palette: set[Colour]
    version: Literal[2]


class Point(NamedTuple):
    x: float
    y: float


class Tuples(BaseModel):
    pair: tuple[int, bool]
    point: Point
    rest: tuple[bool, ...]


class Maps(BaseModel):
    counts: dict[str, int] = Field(min_length=1, max_length=3)
    by_colour: dict[Colour, bool]
    by_code: dict[Annotated[str, Field(pattern=r"^[a-z]{2}$")], None]


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    known: bool


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")
    class_: int | str | None = Field(alias="class")
    anything: Any


class Tree(BaseModel):
    value: int = Field(ge=0, le=9)
    children: list["Tree"] = Field(default=[], max_length=1)


class Secrets(BaseModel):
    password: p.SecretStr
    file: Path
    raw: bytes
    packed: p.Base64Bytes


class Tags(p.RootModel[list[Annotated[str, Field(pattern=r"^#\w+$", max_length=8)]]]):
    pass


MODELS: list[type[BaseModel]] = [
    *(Person, Scores, Event, Identifiers, Links, Hosts, Price, Owner),
    *(Choices, Tuples, Maps, Open, Closed, Tree, Secrets, Tags),
]


def main() -> None:
    if sys.argv[1:] == ["schemas"]:
        print(json.dumps({model.__name__: model.model_json_schema() for model in MODELS}))
        return
    answers = json.load(sys.stdin)
    for model in MODELS:
        for text in answers[model.__name__]:
            try:
                model.model_validate_json(text)
            except p.ValidationError as error:
                print(text, error)


if __name__ == "__main__":
    main()
