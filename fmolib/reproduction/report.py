"""Write a table as CSV and as Markdown, with what it was measured on."""

import hashlib
import os
import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import torch

from fmolib.files import PathLike, replacing
from fmolib.networks.weights import SHIPPED


def hardware(device: str = "cpu") -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.processor() or platform.machine()
    return f"GPU of {name}" if device == "mps" else f"{name}, {os.cpu_count()} cores"


def provenance(devices: list[str], weights: bool = True) -> dict[str, str]:
    """The weights, hardware and versions in use."""
    digests = {path.stem: hashlib.sha256(path.read_bytes()).hexdigest() for path in SHIPPED.glob("*.safetensors")}
    packages = ("fmolib", "torch", "av", "opencv-contrib-python-headless", "numpy", "filterpy")
    named = ", ".join(f"{name} {digest[:8]}" for name, digest in sorted(digests.items()))
    return ({"Weights (SHA-256)": named} if weights else {}) | {
        "Hardware": "; ".join(f"{device}: {hardware(device)}" for device in devices),
        "Versions": ", ".join([f"Python {platform.python_version()}", *(f"{p} {version(p)}" for p in packages)]),
    }


def markdown(table: pd.DataFrame) -> str:
    cells = table.reset_index().astype(object).fillna("")
    rows = [list(cells.columns), ["---"] + ["--:"] * len(table.columns), *cells.to_numpy().tolist()]
    return "".join("| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |\n" for row in rows)


def write_report(table: pd.DataFrame, stem: PathLike, title: str, notes: dict[str, str]) -> None:
    """Write STEM.csv and STEM.md."""
    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    with replacing(f"{stem}.csv") as scratch:
        table.to_csv(scratch, lineterminator="\n")
    listed = "".join(f"- **{name}:** {text}\n" for name, text in notes.items())
    with replacing(f"{stem}.md") as scratch:
        scratch.write_text(f"# {title}\n\n{markdown(table)}\n{listed}", "utf-8")
