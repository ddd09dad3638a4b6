"""What the Matplotlib figures share."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

INK = "#39424e"
#: In place of the user's own settings, for as long as a page is being made.
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#b6bec8",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": "#eceff3",
    "xtick.color": INK,
    "ytick.color": INK,
    "svg.hashsalt": "mpiapp",
}
#: In inches, for a half and a whole of the page's width.
HALF, WHOLE = 5.4, 11.2


def figure(width: float, height: float, panels: int = 1) -> tuple[Figure, list[Any]]:
    made = Figure((width, height), layout="constrained")
    return made, list(made.subplots(1, panels, squeeze=False)[0])


def data_uri(made: Figure) -> str:
    image = io.BytesIO()
    made.savefig(image, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def brief(value: float, position: Any = None) -> str:
    """For a tick: 1.5M."""
    power = sum(abs(value) >= 1000**p for p in range(1, 6))
    return f"{value:.4g}" if power == 5 else f"{value / 1000**power:.4g}{('', 'k', 'M', 'G', 'T')[power]}"


def integer_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(brief))


def colour_scale(made: Figure, drawn: Any, label: str = "") -> None:
    scale = made.colorbar(drawn, label=label, format=FuncFormatter(brief), aspect=30)
    scale.ax.yaxis.set_minor_locator(NullLocator())


def log_from_zero(axes: Any, name: str, unit: float, top: float) -> None:
    """Give the axis `x` or `y` a scale that is logarithmic above `unit`, and still has a place for 0."""
    scale = (lambda v: np.arcsinh(np.asarray(v) / unit), lambda v: np.sinh(v) * unit)
    reach = scale[0](max(top, unit))
    getattr(axes, f"set_{name}scale")("function", functions=scale)
    getattr(axes, f"set_{name}lim")(scale[1](-0.02 * reach), scale[1](1.05 * reach))
    powers = 10.0 ** np.arange(np.ceil(np.log10(unit)), np.log10(max(top, unit)) + 1)
    ticks = np.outer(powers, (1, 2, 5)).ravel() if len(powers) < 4 else powers[:: len(powers) // 8 + 1]
    if top < 10 * unit:
        ticks = unit * np.arange(1, 10)
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(FixedLocator([0, *ticks]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(brief))
