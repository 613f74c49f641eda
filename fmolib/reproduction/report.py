"""Write a table as CSV and as Markdown, with what it was measured on."""

import hashlib
import os
import platform
from importlib.metadata import version
from pathlib import Path

import cv2
import pandas as pd
import torch

from fmolib.files import PathLike, replacing
from fmolib.networks.weights import SHIPPED

CHECKOUT = Path(__file__).parents[2]


def hardware(device: str = "cpu") -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.processor() or platform.machine()
    return f"GPU of {name}" if device == "mps" else f"{name}, {os.cpu_count()} cores"


def provenance(devices: list[str], weights: bool = True) -> dict[str, str]:
    """The weights, hardware and versions in use."""
    digests = {path.stem: hashlib.sha256(path.read_bytes()).hexdigest() for path in SHIPPED.rglob("*.safetensors")}
    versions = {"Python": platform.python_version(), "OpenCV": cv2.__version__}  # its package has several names
    versions |= {package: version(package) for package in ("fmolib", "torch", "av", "numpy", "filterpy")}
    named = ", ".join(f"{name} {digest[:8]}" for name, digest in sorted(digests.items()))
    return ({"Weights (SHA-256)": named} if weights else {}) | {
        "Hardware": "; ".join(f"{device}: {hardware(device)}" for device in devices),
        "Versions": ", ".join(f"{name} {number}" for name, number in versions.items()),
    }


def markdown(table: pd.DataFrame) -> str:
    """Each number as it stands in the table, and nothing for a missing one."""

    def text(cell: object) -> str:
        return "" if pd.isna(cell) else str(cell).replace("|", r"\|")

    cells = table.reset_index().astype(object).map(text).rename(columns=text)
    alignment = ["left"] + ["right"] * (cells.shape[1] - 1)
    return cells.to_markdown(index=False, disable_numparse=True, colalign=alignment) + "\n"


def write_report(
    table: pd.DataFrame, stem: PathLike, title: str, notes: dict[str, str], parts: dict[str, pd.DataFrame] | None = None
) -> None:
    """Write STEM.csv and STEM.md. A table too wide for a page goes into STEM.md as `parts`, under their headings."""
    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    with replacing(f"{stem}.csv") as scratch:
        table.to_csv(scratch, lineterminator="\n")
    listed = "".join(f"- **{name}:** {text}\n" for name, text in notes.items())
    sections = [f"## {heading}\n\n{markdown(part)}" for heading, part in (parts or {}).items()]
    body = "\n".join(sections) or markdown(table)
    with replacing(f"{stem}.md") as scratch:
        scratch.write_text(f"# {title}\n\n{body}\n{listed}", "utf-8")


def recorded(stem: str) -> pd.DataFrame:
    """A table that the checkout holds, such as "reports/table1_rallies"."""
    return pd.read_csv(CHECKOUT / f"{stem}.csv", index_col=0)
