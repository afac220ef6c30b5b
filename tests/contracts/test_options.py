from pathlib import Path

import pytest

from hedgerow.contracts import InputError, Plugin
from hedgerow.contracts.options import build, parse


class Example(Plugin):
    label: str = "label"
    epochs: int = 1
    depth: int | None = 3
    rate: float = 0.1
    band: tuple[float, float] = (0.3, 0.6)
    drop: tuple[str, ...] = ()
    test: Path | None = None


def typed(text):
    return build(Example, *parse(text), folder=Path("/suites"))


def test_typed_options_become_values():
    assert typed("x: epochs = 5, depth=None,band=1e+0+2,drop=a b,c+d,test=K+.txt,label=none,") == (
        Example(
            epochs=5,
            depth=None,
            band=(1, 2),
            drop=("a b", "c", "d"),
            test="/suites/K+.txt",
            label="none",
        )
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x:epoch=5", "x has no option 'epoch'. Did you mean 'epochs'?"),
        ("x:epochs", "name=value"),
        ("x:epochs=1,epochs=2", "twice"),
        ("x:epochs=many", "x epochs=many: input should be a valid integer"),
        ("x:rate=nan", "finite"),
        ("x:rate=0,01", "rate=0,01"),
    ],
)
def test_a_wrong_option_is_named(text, message):
    with pytest.raises(InputError, match=message):
        typed(text)
