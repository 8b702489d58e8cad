"""Writes train.csv and hidden.csv here. The leaves are made up."""
import csv
import random
from pathlib import Path

SIZES = {"birch": (30, 50), "willow": (15, 100), "maple": (110, 100)}

for name, count in [("train.csv", 300), ("hidden.csv", 90)]:
    with open(Path(__file__).with_name(name), "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["width", "height", "species"])
        for species in list(SIZES) * (count // len(SIZES)):
            table.writerow([f"{size * random.uniform(0.85, 1.15):.4f}" for size in SIZES[species]] + [species])
